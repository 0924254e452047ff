"""A real `systemd --user` with a Codex that only notes, in `~/queued`, whom it was to wake."""

from systemd_rig import SystemdCase

from support.processes import eventually

UNIT = "timer-supervisor.service"
UNITS = ".config/systemd/user"
# Like npm's launcher, it needs a `node` that is on no service's default PATH.
CODEX = """#!/usr/bin/env node
case "$*" in
"queue --help") echo "--thread <ID>  Session UUID or name; --resume" ;;
"app-server daemon version") ! flock -n "$HOME/codex.lock" true ;;
"app-server daemon start") setsid flock "$HOME/codex.lock" sleep 600 >/dev/null 2>&1 & ;;
*) echo "$3 $CODEX_HOME" >> "$HOME/queued"
   flock -n "$HOME/codex.lock" echo "could not resume thread: start a local daemon" >&2 || : ;;
esac
"""


class CodexServiceCase(SystemdCase):
    def setUp(self):
        super().setUp()
        self.write("npm bin/codex", CODEX, mode=0o755)
        self.script("nvm 50%/node", 'exec sh "$@"')
        self.script("npm bin/claude", "exit 0")  # Hides any real one.
        self.env["PATH"] = f"{self.home}/npm bin:{self.home}/nvm 50%:{self.env['PATH']}"

    def lines(self, name, count):
        path = self.home / name
        eventually(lambda: path.exists() and len(path.read_text().splitlines()) >= count)
        return path.read_text().splitlines()

    def pid(self):
        return self.systemctl("show", "--value", "-p", "MainPID", UNIT).stdout.strip()

    def settled(self):
        def look():
            status = self.json("service status")
            return status["ok"] and not any(c["lag_bytes"] for c in status["consumers"]) and status

        return eventually(look)
