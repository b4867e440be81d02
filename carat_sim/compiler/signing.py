"""Signed programs (CARAT section 2.2): the kernel trusts a program because of who compiled it.

| "CARATSIM" | version, 2 bytes | public key, 32 | signature, 64 | zlib(JSON of the program) |

The Ed25519 signature covers every other byte of the file.
"""

from __future__ import annotations

import hashlib
import json
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from carat_sim import files
from carat_sim.compiler import restrictions
from carat_sim.compiler.program import Program
from carat_sim.errors import LoadError, UsageError

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

FORMAT = 1
_MAGIC = b"CARATSIM"
_KEY_AT, _SIGNATURE_AT, _PAYLOAD_AT = 10, 42, 106


def require_cryptography() -> None:
    """It is slow to import, and has machine code that some hosts cannot load."""
    try:
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        Ed25519PrivateKey.generate()
    except ImportError as error:
        raise LoadError(f"keys need cryptography, which cannot be imported: {error}") from None


def sign(program: Program) -> bytes:
    """The bytes of a `.carat` file, signed with this user's key."""
    restrictions.enforce(program)
    key = _own_key()
    header = _MAGIC + FORMAT.to_bytes(2) + key.public_key().public_bytes_raw()
    fields = {"name": program.name, "ir": program.ir, "sources": program.sources}
    payload = zlib.compress(json.dumps(fields).encode())
    return header + key.sign(header + payload) + payload


def verify(data: bytes, name: str) -> Program:
    require_cryptography()
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    if not data.startswith(_MAGIC) or len(data) <= _PAYLOAD_AT:
        raise LoadError(f"{name} is not a signed program, or its start is damaged")
    if (version := int.from_bytes(data[len(_MAGIC) : _KEY_AT])) != FORMAT:
        raise LoadError(f"{name} is damaged, or from a newer carat-sim (its format is {version})")
    signer, payload = data[_KEY_AT:_SIGNATURE_AT], data[_PAYLOAD_AT:]
    try:
        signature, signed = data[_SIGNATURE_AT:_PAYLOAD_AT], data[:_SIGNATURE_AT] + payload
        Ed25519PublicKey.from_public_bytes(signer).verify(signature, signed)
    except InvalidSignature:
        raise LoadError(f"{name} has changed since it was signed: bad signature") from None
    if fingerprint(signer) not in trusted_keys():
        raise LoadError(
            f"{name} is from an unknown signer, {fingerprint(signer)}. If you trust them, have "
            "them run `carat-sim key export -o FILE`, then run `carat-sim key trust FILE`"
        )
    try:
        fields = json.loads(zlib.decompress(payload))
        return Program(fields["name"], fields["ir"], fields["sources"])
    except (zlib.error, ValueError, KeyError, TypeError):
        raise LoadError(f"{name} is signed, but does not hold a program") from None


def fingerprint(public_key: bytes) -> str:
    return hashlib.sha256(public_key).hexdigest()[:32]


def export_key() -> str:
    """This user's public key as PEM, for others to trust."""
    require_cryptography()
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    key = _own_key().public_key()
    return key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()


def trust_key(pem: str) -> str:
    """Add a public key to the trust store, and return its fingerprint."""
    name = fingerprint(_public_key(pem))
    _trust_store().mkdir(parents=True, exist_ok=True)
    files.write_atomically(_trust_store() / f"{name}.pem", pem.encode())
    return name


def trusted_keys() -> dict[str, Path]:
    """The fingerprint and file of each trusted key. One's own key is always trusted."""
    keys = {}
    for path in sorted(_trust_store().glob("*.pem")):
        with suppress(UsageError):  # a damaged entry trusts nobody
            keys[fingerprint(_public_key(path.read_text("utf-8-sig", errors="replace")))] = path
    if _own_key_path().exists():
        keys[fingerprint(_own_key().public_key().public_bytes_raw())] = _own_key_path()
    return keys


def _public_key(pem: str) -> bytes:
    require_cryptography()
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
    from cryptography.hazmat.primitives.serialization import load_pem_public_key

    with suppress(ValueError):
        if isinstance(key := load_pem_public_key(pem.encode()), Ed25519PublicKey):
            return key.public_bytes_raw()
    raise UsageError("that is not an Ed25519 public key from `carat-sim key export`")


def _trust_store() -> Path:
    return files.config_folder() / "trusted"


def _own_key_path() -> Path:
    return files.config_folder() / "signing-key.pem"


def _own_key() -> Ed25519PrivateKey:
    require_cryptography()
    from cryptography.hazmat.primitives import serialization as pem
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    path = _own_key_path()
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        text = Ed25519PrivateKey.generate().private_bytes(
            pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption()
        )
        draft = path.with_suffix(f".{os.getpid()}")
        files.write_atomically(draft, text, mode=0o600)
        with suppress(FileExistsError):  # of two first uses at once, the first key stays
            os.link(draft, path)
        draft.unlink()
    with suppress(ValueError, TypeError):
        if isinstance(key := pem.load_pem_private_key(path.read_bytes(), None), Ed25519PrivateKey):
            return key
    raise LoadError(f"the signing key {path} is damaged; remove it to have a new one made")
