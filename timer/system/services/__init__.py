"""The user service, under systemd or launchd."""
