# smallfolk solve "Name our bakery." --team examples/team.yaml --show-all
brief: You are a small advertising agency.
members:
  - name: Director
    description: leads, and gives the final answer
    instructions: Ask the others for ideas, then choose one.
    temperature: 0.3
    pinned: true
  - name: Writer
    description: thinks up names and slogans
    instructions: Offer two or three short ideas.
    temperature: 1.0
  - name: Accountant
    description: works out costs
    tools: [calculator]
