from timer.cli.main import run

run()
