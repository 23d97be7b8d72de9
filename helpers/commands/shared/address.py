"""Where a server listens."""

import errno
import ipaddress
import socket
from dataclasses import dataclass

from toolcalling import CourseError


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @property
    def url(self) -> str:
        return f"http://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def claimed(self) -> "Address":
        """This address if it is free. Port 0 asks for any that is."""
        with self.listen() as trial:
            return Address(self.host, trial.getsockname()[1])

    def listen(self) -> socket.socket:
        if not 0 <= self.port <= 65535:
            raise CourseError(f"There is no port {self.port}. Give --port a number up to 65535.")
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            return socket.create_server((self.host, self.port), family=family)
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise CourseError(
                    f"Port {self.port} is busy. Free it, or choose another with --port."
                ) from None
            raise CourseError(f"Cannot listen at {self.url}: {error.strerror}.") from None
