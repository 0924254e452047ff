"""Telling a clock time or a recurrence from the label beside it. `cli/labels.py` does durations.

`splitting` cuts a line where `extent` says that its time ends. If `doubts` finds one of the
`time_words` in the label, the line is refused, and `suggestions` gives the one to type.
`sentences` does the same for lines that name no command.
"""
