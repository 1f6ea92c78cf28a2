from evcap.cli import main

main()
