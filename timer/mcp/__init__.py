"""The MCP door: `stdio` frames lines, `server` speaks the protocol, `toolbox` runs the calls.

`tools` lists what a model may do, and `schemas` and `instructions` tell it. A call passes through
`callers` and `arguments` on its way in, and `replies` and `spelling` on its way out.
"""
