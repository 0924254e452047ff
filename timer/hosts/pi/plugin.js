export default function (pi) {
  let leave, abortedAt
  pi.on("session_start", (event, ctx) => {
    // Timer's MCP server, which pi starts anew for each session, inherits this.
    const session = (process.env.PI_SESSION_ID = ctx.sessionManager.getSessionId())
    const isIdle = () => ctx.hasUI && ctx.isIdle() // With no UI, it is about to exit.
    leave = attend(session, isIdle, (text) => pi.sendUserMessage(text, { deliverAs: "followUp" }))
  })
  pi.on("agent_settled", (event) => void (abortedAt = event.aborted ? Date.now() : 0))
  pi.on("session_shutdown", (event) => {
    // To quit, pi first aborts its turn, and records that as it does an interruption.
    if (event.reason === "quit" && Date.now() - abortedAt < 500) pi.appendEntry("timer.cut_off")
    delete process.env.PI_SESSION_ID
    leave?.()
  })
}
