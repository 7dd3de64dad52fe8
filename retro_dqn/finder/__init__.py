"""Find a game's start, actions, reward and ending from its ROM.

`traces` plays, `evidence` tests each suspect in RAM, `rank` orders them, and `proof` plays fresh
games by the result. `suspects` runs the first three, and `goals` the last.
"""
