"""For a host with no queue, the turn goes into an inbox of our own, with two ways out.

The waiter, which a hook or plugin starts inside an open conversation, hands it to that. The
courier, a process that outlives the supervisor, resumes a closed one. A turn is locked by
whichever takes it.
"""
