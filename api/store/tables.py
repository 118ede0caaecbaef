"""The tables as they are today. Every change here needs a file in migrations/versions."""

import sqlalchemy as sa

metadata = sa.MetaData()

jobs = sa.Table(
    "exactree_jobs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("verb", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    # Rises with every change that a caller can see.
    sa.Column("revision", sa.Integer, nullable=False, default=0),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("ended_at", sa.Double),
    sa.Column("idempotency_key", sa.Text),
    sa.Column("body_digest", sa.Text),
    # The job's position in its batch.
    sa.Column("item", sa.Integer, nullable=False, default=0),
    # Names the problem, for the cache. Cleared if the job ends without a proof.
    sa.Column("fingerprint", sa.Text),
    sa.Column("cached", sa.Boolean, nullable=False, default=False),
    # Names the one run that may write to the job.
    sa.Column("run", sa.Text),
    sa.Column("attempts", sa.Integer, nullable=False, default=0),
    sa.Column("seconds_spent", sa.Double, nullable=False, default=0),
    sa.Column("cancel_requested", sa.Boolean, nullable=False, default=False),
    # How many parts its workers have posted.
    sa.Column("parts", sa.Integer, nullable=False, server_default="0"),
    # The SHA-256 of the tree file of the model that it is about.
    sa.Column("model", sa.Text),
    # JSON, kept as the bytes that are sent.
    sa.Column("question", sa.LargeBinary),
    sa.Column("progress", sa.LargeBinary),
    sa.Column("error", sa.LargeBinary),
    sa.Column("result", sa.LargeBinary),
    sa.Index("exactree_jobs_by_owner", "owner", "id"),
    sa.Index("exactree_jobs_by_model", "owner", "model", "id"),
    sa.Index("exactree_jobs_by_state", "state", "owner"),
    sa.Index("exactree_jobs_by_end", "ended_at"),
    sa.Index("exactree_jobs_by_problem", "owner", "fingerprint", "state"),
    sa.Index("exactree_jobs_by_key", "owner", "idempotency_key", "item", unique=True),
)

# Request bodies and uploads. One lives as long as a dataset or an unfinished job names it.
blobs = sa.Table(
    "exactree_blobs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

inputs = sa.Table(
    "exactree_inputs",
    metadata,
    sa.Column(
        "job_id", sa.Text, sa.ForeignKey("exactree_jobs.id", ondelete="CASCADE"), primary_key=True
    ),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("blob_id", sa.Text, sa.ForeignKey("exactree_blobs.id"), nullable=False),
    sa.Index("exactree_inputs_by_blob", "blob_id"),
)

# What the workers of one job tell each other. They go when the job ends.
parts = sa.Table(
    "exactree_parts",
    metadata,
    sa.Column(
        "job_id", sa.Text, sa.ForeignKey("exactree_jobs.id", ondelete="CASCADE"), primary_key=True
    ),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("topic", sa.Text, nullable=False),
    sa.Column("writer", sa.Integer, nullable=False),
    sa.Column("lasts", sa.Boolean, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

datasets = sa.Table(
    "exactree_datasets",
    metadata,
    sa.Column("id", sa.Text, sa.ForeignKey("exactree_blobs.id"), primary_key=True),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("used_at", sa.Double, nullable=False),
    sa.Column("description", sa.LargeBinary, nullable=False),
    sa.Index("exactree_datasets_by_owner", "owner", "id"),
)

# A model's id is the SHA-256 of its tree file, which is how jobs name it.
models = sa.Table(
    "exactree_models",
    metadata,
    sa.Column("owner", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("used_at", sa.Double, nullable=False),
    sa.Column("document", sa.LargeBinary, nullable=False),
)

# What is left of a claim about a stored model once its job has gone. It goes with the model.
deleted_claims = sa.Table(
    "exactree_deleted_claims",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("question", sa.LargeBinary, nullable=False),
    sa.Column("result", sa.LargeBinary),
    sa.ForeignKeyConstraint(
        ["owner", "model"], ["exactree_models.owner", "exactree_models.id"], ondelete="CASCADE"
    ),
    sa.Index("exactree_deleted_claims_by_model", "owner", "model"),
)

workers = sa.Table(
    "exactree_workers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("beats", sa.BigInteger, nullable=False),
)
