"""Shell completion. The scripts only pass the line to `timer`, so they never go out of date."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.commands.operation import POSITIONAL, Arg, Args, Operation, reply
from timer.core import value_types

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Reply

FILES = 3  # The exit status with which `timer __complete` asks for file names.

_BASH = """\
# Completion for timer. In ~/.bashrc: eval "$(timer completion bash)"
_timer() {
    local found line
    COMPREPLY=()
    found=$(command timer __complete bash "${COMP_LINE:0:COMP_POINT}" "$2" 2>/dev/null)
    if [ $? = FILES ]; then
        # Apple's bash is too old for compopt.
        compopt -o default 2>/dev/null ||
            found=$(compgen -f -- "$2" | sed 's/[^[:alnum:]_./~-]/\\\\&/g')
    fi
    if [ -n "$found" ]; then
        while IFS= read -r line; do COMPREPLY+=("$line"); done <<<"$found"
    fi
}
complete -F _timer timer
"""
_ZSH = """\
#compdef timer
# In ~/.zshrc, after compinit: eval "$(timer completion zsh)". Or save it as _timer in $fpath.
_timer() {
    local found
    local -a candidates
    found=$(command timer __complete zsh "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)
    if (( $? == FILES )); then
        compset -P '--*='
        _files
    else
        candidates=(${(f)found})
        _describe timer candidates
    fi
}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _timer "$@"; else compdef _timer timer; fi
"""
_FISH = """\
# Completion for timer. Save it as ~/.config/fish/completions/timer.fish
function __timer_complete
    set -l before (commandline -opc)
    set -e before[1]
    set -l current (commandline -ct)
    command timer __complete fish $before "$current" 2>/dev/null
    if test $status = FILES
        __fish_complete_path (string replace -r -- '^--[^=]*=' '' "$current")
    end
end
complete -c timer -f -a '(__timer_complete)'
"""
_SCRIPTS = {"bash": _BASH, "zsh": _ZSH, "fish": _FISH}


@Operation(
    "completion",
    "Print a script that completes commands, flags and live labels.",
    [Arg("shell", value_types.choice(*_SCRIPTS), "Your shell.", POSITIONAL, required=True)],
    example="timer completion fish > ~/.config/fish/completions/timer.fish",
    events=("generated",),
    reads_only=True,
    in_client=False,
)
def completion(ctx: Context, args: Args) -> Reply:
    script = _SCRIPTS[args.shell].replace("FILES", str(FILES))
    return reply("generated", shell=args.shell, script=script)
