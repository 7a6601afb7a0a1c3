import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import verifier.models.base


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Campaign",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("name", models.CharField(max_length=200, unique=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Chore",
            fields=[
                ("claim", models.CharField(blank=True, max_length=16)),
                ("claimed_by", models.CharField(blank=True, max_length=16)),
                ("claimed_pid", models.PositiveIntegerField(null=True)),
                ("tries", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "id",
                    models.CharField(
                        default=verifier.models.base.new_id,
                        max_length=16,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("kind", models.CharField(max_length=32)),
                ("arguments", verifier.models.base.Document()),
                ("actor", models.CharField(blank=True, max_length=200)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        db_index=True,
                        default="waiting",
                        max_length=16,
                    ),
                ),
                ("done", models.PositiveIntegerField(default=0)),
                ("total", models.PositiveIntegerField(default=0)),
                ("result", verifier.models.base.Document(null=True)),
                ("problem", models.TextField(blank=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="LedgerEntry",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("number", models.PositiveBigIntegerField(primary_key=True, serialize=False)),
                ("kind", models.CharField(max_length=20)),
                ("rows", models.TextField()),
                ("previous", models.CharField(max_length=71)),
                ("digest", models.CharField(max_length=71, unique=True)),
                ("key", models.CharField(max_length=64)),
                ("signature", models.CharField(max_length=128)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Participant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, unique=True)),
                ("aliases", verifier.models.base.Document(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="TrustEvent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("host", models.CharField(max_length=200)),
                ("key", models.CharField(db_index=True, max_length=64)),
                ("trusted", models.BooleanField()),
                ("actor", models.CharField(blank=True, max_length=200)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=verifier.models.base.new_id,
                        max_length=16,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("host", models.CharField(max_length=255)),
                ("pid", models.PositiveIntegerField()),
                ("pid_space", models.CharField(max_length=128)),
                ("in_place", models.BooleanField(default=False)),
                ("processes", models.PositiveIntegerField()),
                ("revision", models.PositiveIntegerField()),
                ("python", models.CharField(max_length=32)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("seen_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("lease_until", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "id",
                    models.CharField(
                        default=verifier.models.base.new_id,
                        max_length=16,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("position", models.PositiveIntegerField()),
                ("sealed", verifier.models.base.Document()),
                ("receipt", models.CharField(blank=True, max_length=71)),
                ("declared", models.BooleanField(default=False)),
                ("post_hoc", models.BooleanField(default=False)),
                (
                    "origin",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="copies",
                        to="verifier.attempt",
                    ),
                ),
                (
                    "replaces",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="replacement",
                        to="verifier.attempt",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="CampaignVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("number", models.PositiveIntegerField()),
                ("digest", models.CharField(max_length=71)),
                ("revision", models.PositiveIntegerField()),
                ("changes", verifier.models.base.Document(default=list)),
                (
                    "campaign",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="versions",
                        to="verifier.campaign",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="IdempotencyKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("key", models.CharField(max_length=255)),
                ("request_digest", models.CharField(max_length=71)),
                ("runs", verifier.models.base.Document()),
                (
                    "campaign",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="verifier.campaign",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "id",
                    models.CharField(
                        default=verifier.models.base.new_id,
                        max_length=16,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("source", models.TextField()),
                ("total", models.PositiveIntegerField()),
                ("actor", models.CharField(blank=True, max_length=200)),
                (
                    "participant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="verifier.participant",
                    ),
                ),
                (
                    "regrade_of",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="regrades",
                        to="verifier.run",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="verifier.campaignversion",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("claim", models.CharField(blank=True, max_length=16)),
                ("claimed_by", models.CharField(blank=True, max_length=16)),
                ("claimed_pid", models.PositiveIntegerField(null=True)),
                ("tries", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("verifier_digest", models.CharField(max_length=71)),
                ("receipt", models.CharField(blank=True, max_length=71)),
                ("declared", models.BooleanField(default=False)),
                (
                    "attempt",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="job",
                        to="verifier.attempt",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="jobs",
                        to="verifier.run",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="attempt",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="attempts",
                to="verifier.run",
            ),
        ),
        migrations.CreateModel(
            name="SkippedTask",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("task_id", models.TextField()),
                ("problem", models.TextField()),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="skipped",
                        to="verifier.campaignversion",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Ticket",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("nonce", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("post_hoc", models.BooleanField()),
                ("actor", models.CharField(blank=True, max_length=200)),
                (
                    "participant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tickets",
                        to="verifier.participant",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="attempt",
            name="ticket",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="attempts",
                to="verifier.ticket",
            ),
        ),
        migrations.CreateModel(
            name="TicketUse",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "attempt",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="ticket_uses",
                        to="verifier.attempt",
                    ),
                ),
                (
                    "ticket",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="uses",
                        to="verifier.ticket",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Verdict",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "id",
                    models.CharField(
                        default=verifier.models.base.new_id,
                        max_length=16,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("record", verifier.models.base.Document()),
                ("outcome", models.CharField(max_length=16)),
                ("cause", models.CharField(blank=True, max_length=16)),
                ("identity", models.CharField(max_length=16)),
                ("reason", models.TextField()),
                ("result_digest", models.CharField(max_length=71)),
                ("receipt", models.CharField(blank=True, max_length=71)),
                ("declared", models.BooleanField(default=False)),
                ("provenance", verifier.models.base.Document()),
                ("engine_digest", models.CharField(max_length=71)),
                ("salt", models.CharField(max_length=64)),
                ("envelope", models.TextField()),
                (
                    "attempt",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="verdicts",
                        to="verifier.attempt",
                    ),
                ),
                (
                    "supersedes",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="superseded_by",
                        to="verifier.verdict",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Standing",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("run_number", models.PositiveIntegerField()),
                ("task_id", models.CharField(max_length=200)),
                ("isolation", models.CharField(max_length=16)),
                ("post_hoc", models.BooleanField()),
                ("outcome", models.CharField(blank=True, max_length=16)),
                ("cause", models.CharField(blank=True, max_length=16)),
                ("identity", models.CharField(blank=True, max_length=16)),
                ("metrics", verifier.models.base.Document(null=True)),
                ("pending", models.BooleanField(default=True)),
                ("voided", models.BooleanField(default=False)),
                ("withdrawn", models.BooleanField(default=False)),
                ("contradicted", models.BooleanField(default=False)),
                (
                    "attempt",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="standing",
                        to="verifier.attempt",
                    ),
                ),
                (
                    "participant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="standings",
                        to="verifier.participant",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="standings",
                        to="verifier.run",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="standings",
                        to="verifier.campaignversion",
                    ),
                ),
                (
                    "verdict",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="standing",
                        to="verifier.verdict",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Replay",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "finding",
                    models.CharField(
                        choices=[
                            ("same", "Same"),
                            ("different", "Different"),
                            ("cannot-tell", "Cannot Tell"),
                        ],
                        max_length=16,
                    ),
                ),
                ("outcome", models.CharField(blank=True, max_length=16)),
                ("result_digest", models.CharField(blank=True, max_length=71)),
                ("record", verifier.models.base.Document(null=True)),
                ("detail", models.TextField(blank=True)),
                ("drift", verifier.models.base.Document(default=list)),
                ("actor", models.CharField(blank=True, max_length=200)),
                (
                    "verdict",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="replays",
                        to="verifier.verdict",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="VersionTask",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("position", models.PositiveIntegerField()),
                ("task_id", models.CharField(max_length=200)),
                ("title", models.TextField()),
                ("task_digest", models.CharField(max_length=71)),
                ("verifier_digest", models.CharField(max_length=71)),
                ("isolation", models.CharField(max_length=16)),
                ("runtime", verifier.models.base.Document(default=dict)),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tasks",
                        to="verifier.campaignversion",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="ticket",
            name="version_task",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="tickets",
                to="verifier.versiontask",
            ),
        ),
        migrations.AddField(
            model_name="attempt",
            name="version_task",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="attempts",
                to="verifier.versiontask",
            ),
        ),
        migrations.CreateModel(
            name="Voiding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("reason", models.TextField()),
                ("actor", models.CharField(blank=True, max_length=200)),
                (
                    "attempt",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)s",
                        to="verifier.attempt",
                    ),
                ),
                (
                    "verdict",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="verifier.verdict",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Withdrawal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("reason", models.TextField()),
                ("actor", models.CharField(blank=True, max_length=200)),
                (
                    "attempt",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)s",
                        to="verifier.attempt",
                    ),
                ),
                (
                    "verdict",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="verifier.verdict",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Refusal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("verifier_digest", models.CharField(max_length=71)),
                ("problem", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "worker",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="refusals",
                        to="verifier.worker",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="campaignversion",
            constraint=models.UniqueConstraint(
                fields=("campaign", "number"), name="one_version_per_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="idempotencykey",
            constraint=models.UniqueConstraint(fields=("campaign", "key"), name="one_use_per_key"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["run", "id"], name="job_by_run"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("claimed_pid__isnull", False)),
                fields=["claimed_pid"],
                name="job_claimed",
            ),
        ),
        migrations.AddConstraint(
            model_name="ticketuse",
            constraint=models.UniqueConstraint(
                fields=("ticket", "attempt"), name="one_use_per_attempt"
            ),
        ),
        migrations.AddConstraint(
            model_name="verdict",
            constraint=models.UniqueConstraint(
                condition=models.Q(("supersedes", None)),
                fields=("attempt",),
                name="one_first_verdict_per_attempt",
            ),
        ),
        migrations.AddIndex(
            model_name="standing",
            index=models.Index(fields=["version", "outcome", "id"], name="standing_by_outcome"),
        ),
        migrations.AddIndex(
            model_name="standing",
            index=models.Index(fields=["version", "task_id", "id"], name="standing_by_task"),
        ),
        migrations.AddIndex(
            model_name="standing",
            index=models.Index(fields=["version", "id"], name="standing_by_version"),
        ),
        migrations.AddIndex(
            model_name="standing",
            index=models.Index(fields=["participant", "id"], name="standing_by_participant"),
        ),
        migrations.AddIndex(
            model_name="standing",
            index=models.Index(fields=["run", "id"], name="standing_by_run"),
        ),
        migrations.AddIndex(
            model_name="standing",
            index=models.Index(fields=["task_id", "id"], name="standing_by_any_task"),
        ),
        migrations.AddIndex(
            model_name="standing",
            index=models.Index(fields=["outcome", "id"], name="standing_by_any_outcome"),
        ),
        migrations.AddIndex(
            model_name="standing",
            index=models.Index(fields=["cause", "id"], name="standing_by_any_cause"),
        ),
        migrations.AddIndex(
            model_name="standing",
            index=models.Index(fields=["version", "cause", "id"], name="standing_by_cause"),
        ),
        migrations.AddIndex(
            model_name="standing",
            index=models.Index(
                condition=models.Q(("pending", True)), fields=["id"], name="standing_pending"
            ),
        ),
        migrations.AddIndex(
            model_name="standing",
            index=models.Index(
                condition=models.Q(("voided", True)), fields=["id"], name="standing_voided"
            ),
        ),
        migrations.AddIndex(
            model_name="standing",
            index=models.Index(
                condition=models.Q(("withdrawn", True)), fields=["id"], name="standing_withdrawn"
            ),
        ),
        migrations.AddConstraint(
            model_name="versiontask",
            constraint=models.UniqueConstraint(
                fields=("version", "task_id"), name="one_task_per_version"
            ),
        ),
    ]
