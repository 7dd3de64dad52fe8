from retro_dqn.cli.main import main

main()
