"""Uploads to the artifact bucket: the provider's code and template, and templates too long to send."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from botocore.exceptions import ClientError

from kubewright.blueprint.artifacts import key_for, url_of
from kubewright.blueprint.graph import Stack
from kubewright.clients.aws import Aws, error_code
from kubewright.errors import KubewrightError
from kubewright.render.artifacts import contents
from kubewright.render.cloudformation import INLINE_LIMIT, compact
from kubewright.snapshot.offline import partition_of


def template_source(
    aws: Aws, stack: Stack, document: Mapping[str, Any], bucket: str | None
) -> dict[str, str]:
    """`TemplateBody` or `TemplateURL` for a stack's document, once all that it needs is in S3."""
    for artifact, content in contents(stack):
        _upload(aws, artifact.bucket, artifact.key, content)
        bucket = bucket or artifact.bucket
    body = compact(document).encode()
    if len(body) <= INLINE_LIMIT:
        return {"TemplateBody": body.decode()}
    if bucket is None:
        raise KubewrightError(
            f"The template of {stack.name} has {len(body):,} bytes, and CloudFormation takes one over "
            f"{INLINE_LIMIT:,} only from S3. Set artifactBucket to an existing bucket in {aws.region}."
        )
    key = key_for(body, ".json")
    _upload(aws, bucket, key, body)
    return {"TemplateURL": url_of(bucket, key, aws.region, partition_of(aws.region))}


def _upload(aws: Aws, bucket: str, key: str, content: bytes) -> None:
    try:
        aws.s3.put_object(Bucket=bucket, Key=key, Body=content)
    except ClientError as error:
        if error_code(error) != "NoSuchBucket":
            raise
        raise KubewrightError(
            f"The artifact bucket {bucket} does not exist. Create it in {aws.region}, or name another."
        ) from None
