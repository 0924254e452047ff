import { joinSession } from "@github/copilot-sdk/extension"

// Copilot CLI runs this in a process of its own for each session, and ends it with the session.
const session = await joinSession({})
const isIdle = async () => !(await session.rpc.metadata.isProcessing()).processing
attend(session.sessionId, isIdle, (prompt) => session.send({ prompt }))
