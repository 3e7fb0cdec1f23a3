"""Run the command line as ``python -m vidgraph``."""

from vidgraph.cli.main import main

if __name__ == "__main__":
    main()
