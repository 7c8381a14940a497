# The quickest way to a strong agent, for any game: the defaults. Under a minute.
algorithm: selfplay
network: graph
schedule_steps: 1_700_000
