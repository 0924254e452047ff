import shlex

from supervisor import test_claude
from supervisor.case import SUPERVISOR
from support.processes import eventually


class DaemonStart(test_claude.ClaudeCase):
    def test_it_takes_up_a_turn_whose_courier_is_gone(self):
        self.send()
        hook = self.script("bin/timer-supervisor", f'exec {shlex.join(SUPERVISOR)} "$@"')
        self.daemon(f"--hook {hook}")
        eventually(lambda: not self.inbox.names())
        self.assertEqual(len(self.calls()), 1)
