import { spawn } from "node:child_process"
import { createInterface } from "node:readline"

// Keeps Timer's waiter beside a session, and returns the function that ends it.
// Each line from the waiter is a turn's text or null, and is answered with whether we are idle.
function attend(session, isIdle, startTurn) {
  const options = { env: { ...process.env, TIMER_STATE }, stdio: ["pipe", "pipe", "ignore"] }
  // Detached, so that the signal which ends the host lets it clear up. It ends with its input.
  const waiter = spawn(WAITER[0], WAITER.slice(1), { ...options, detached: true })
  const say = (value) => waiter.stdin.write(JSON.stringify(value) + "\n")
  const leave = () => waiter.stdin.destroy()
  const answer = async (line) => {
    const text = JSON.parse(line)
    if (text) await startTurn(text)
    say(await isIdle())
  }
  // No fault of Timer's may end the host. A turn that is not answered stays in the inbox.
  waiter.on("error", leave).stdin.on("error", leave)
  createInterface({ input: waiter.stdout }).on("line", (line) => answer(line).catch(leave))
  say(session)
  return leave
}
