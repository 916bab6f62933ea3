- insert:
    - id: muster
      name: dsh-muster
