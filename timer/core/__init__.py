"""The rules. Nothing here touches a clock, a file, the environment or a process."""
