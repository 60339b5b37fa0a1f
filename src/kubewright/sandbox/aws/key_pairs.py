"""Key pairs, which kops knows again by their fingerprints, and deletes by their ids."""

from __future__ import annotations

import base64
import hashlib

from kubewright.sandbox.aws.network import ec2_state
from kubewright.sandbox.core import AwsError, Context, Json, Service, operation


class KeyPairs(Service):
    name = "ec2"

    @operation
    def import_key_pair(self, ctx: Context, params: Json) -> Json:
        """EC2 gives an ED25519 key the base64 of its SHA-256, as OpenSSH does."""
        imported = ctx.moto("ec2", "ImportKeyPair", params)
        kind, blob, *_ = params["PublicKeyMaterial"].split()
        if kind == b"ssh-ed25519":
            fingerprint = base64.b64encode(hashlib.sha256(base64.b64decode(blob)).digest()).decode()
            ec2_state(ctx).key_pairs[params["KeyName"]].key_fingerprint = fingerprint
            imported["KeyFingerprint"] = fingerprint
        return imported

    @operation
    def delete_key_pair(self, ctx: Context, params: Json) -> Json:
        """moto knows a key only by its name."""
        if "KeyPairId" in params:
            found = ctx.moto("ec2", "DescribeKeyPairs", {"KeyPairIds": [params["KeyPairId"]]})["KeyPairs"]
            names = [key["KeyName"] for key in found if key["KeyPairId"] == params["KeyPairId"]]
            if not names:
                raise AwsError(
                    "InvalidKeyPair.NotFound", f"The key pair '{params['KeyPairId']}' does not exist"
                )
            params = {"KeyName": names[0]}
        return ctx.moto("ec2", "DeleteKeyPair", params)
