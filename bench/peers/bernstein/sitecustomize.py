# Python loads this at its start. Bernstein detaches its server, watchdog and agents, so each of
# them holds a connection to the benchmark, and ends its own process group when that closes.
import os
import signal
import socket
import threading


def hold():
    try:
        with open(os.path.expanduser("~/lifeline")) as port:
            socket.create_connection(("127.0.0.1", int(port.read()))).recv(1)
    finally:
        os.killpg(0, signal.SIGKILL)


threading.Thread(target=hold, daemon=True).start()
