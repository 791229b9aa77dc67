"""Fails with a message that merely mentions the error that the PyTorch toolkit forgives."""

import job

# The toolkit copies source lines into the failure reason, so the message is not on the `raise`.
_MESSAGE = "planned failure that only mentions gloo::EnforceNotMet"

if __name__ == "__main__":
    job.leave("planned-failure", {})
    job.say("about to fail as planned")
    raise RuntimeError(_MESSAGE)
