#!/bin/sh
# Plays the agent for Bernstein's generic adapter. The prompt is the last argument.
set -eu
for prompt; do :; done
task=$(printf %s "$prompt" | sed -n 's/^bernstein task complete .* --summary "Completed: \(.*\)"$/\1/p')
id=$(printf %s "$prompt" | sed -n 's/^bernstein task complete \([^ ]*\) --summary "Completed: .*/\1/p')
trap 'kill -KILL 0' TERM # Bernstein would stop this shell and leave its children.
sh "$HOME/work/$task" &
wait $!
git add src
git commit -qm "Write $task ($id)"
# The prompt asks for `bernstein task complete`, which sends this request but starts far slower.
curl -fsS --noproxy '*' "$BERNSTEIN_SERVER_URL/tasks/$id/complete" -d '{"result_summary": "Done."}' \
  -H "Authorization: Bearer $BERNSTEIN_AUTH_TOKEN" -H 'Content-Type: application/json'
# Bernstein merges the work of an agent that has exited before it checks it. So wait to be stopped.
sleep 300 &
wait $!
