import time


def wait_for(probe, timeout_s=60):
    """The first truthy value of `probe()`. The timeout only ends a failing test."""
    deadline = time.monotonic() + timeout_s
    while not (value := probe()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value
