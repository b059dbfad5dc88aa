"""One file a command. Each defines a function named `command`."""
