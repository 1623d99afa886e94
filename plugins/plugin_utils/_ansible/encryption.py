"""Encrypts what has to rest in a file on the control machine, with the library that Ansible's own vault uses."""

from __future__ import annotations

import hashlib
import hmac
from collections.abc import Collection
from typing import Any

_NONCE_BYTES = 12


def encrypt(key: bytes, data: bytes) -> bytes:
    """The same data gives the same bytes, so that a rendering changes only with its inventory."""
    nonce = hmac.digest(key, b"nonce" + data, "sha256")[:_NONCE_BYTES]
    return nonce + bytes(_cipher(key).encrypt(nonce, data, None))


def decrypt(key: bytes, data: bytes) -> bytes:
    """Raises ValueError for another key, and for damaged data."""
    from cryptography.exceptions import InvalidTag

    try:
        return bytes(_cipher(key).decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], None))
    except InvalidTag:
        raise ValueError("The key does not fit.") from None


def encrypt_for_all(passwords: Collection[bytes], data: bytes) -> tuple[bytes, int]:
    """Once with each password, because whoever has only one vault's must not read another's. Returns how often."""
    for password in sorted(set(passwords)):
        data = encrypt(_key_of(password), data)
    return data, len(set(passwords))


def decrypt_with_all(passwords: Collection[bytes], data: bytes, times: int) -> bytes:
    """There may be more passwords than it was encrypted with. Raises ValueError if one is missing."""
    for password in sorted(set(passwords), reverse=True):
        try:
            data, times = decrypt(_key_of(password), data), times - 1
        except ValueError:
            continue
    if times:
        raise ValueError("A password is missing.")
    return data


def _key_of(password: bytes) -> bytes:
    """A guess costs more here than against the vault itself."""
    return hashlib.pbkdf2_hmac("sha256", password, b"batchyard.cluster", 100_000)


def _cipher(key: bytes) -> Any:
    # Imported late, because ansible-test imports each plugin without the libraries that ansible-core brings.
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    return AESGCM(hmac.digest(key, b"cipher", "sha256"))
