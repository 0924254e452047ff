"""The MCP door: `stdio` frames lines, `server` speaks the protocol, `toolbox` runs the calls."""
