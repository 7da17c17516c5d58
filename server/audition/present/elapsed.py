"""What is going on, and for how long it has been."""

import time

_WORTH_SAYING = 3  # seconds


class Doing:
    def __init__(self) -> None:
        self.text, self._since = "", time.monotonic()

    def become(self, text: str) -> bool:
        """Gives whether the text changed, which starts the clock again."""
        if is_news := text != self.text:
            self.text, self._since = text, time.monotonic()
        return is_news

    def __str__(self) -> str:
        minutes, seconds = divmod(int(time.monotonic() - self._since), 60)
        if minutes:
            return f"{self.text} ({minutes} min {seconds} s)"
        return f"{self.text} ({seconds} s)" if seconds >= _WORTH_SAYING else self.text
