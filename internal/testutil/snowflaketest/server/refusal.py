class Refusal(Exception):
    """An error as Snowflake reports it."""

    def __init__(self, code, message, state="42000"):
        super().__init__(message)
        self.code = f"{code:06d}"
        self.state = state


def not_allowed(what):
    return Refusal(1003, f"SQL compilation error:\n{what} is not in the test server's list of checked Snowflake SQL (allowed.toml)")
