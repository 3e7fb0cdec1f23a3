"""The command line: arguments and messages. Commands import what they need when they run."""
