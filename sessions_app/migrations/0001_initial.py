import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Favourite",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("session_id", models.TextField(unique=True)),
                ("pinned", models.BooleanField()),
            ],
        ),
        migrations.CreateModel(
            name="MirrorState",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reader_version", models.IntegerField(default=0)),
                ("synced_at", models.DateTimeField(null=True)),
                ("logs_done", models.IntegerField(default=0)),
                ("logs_due", models.IntegerField(default=0)),
                ("warnings", models.JSONField(default=list)),
                ("index_enabled", models.BooleanField(default=True)),
                ("scrub_due", models.BooleanField(default=False)),
                ("merge_due", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("session_id", models.TextField(unique=True)),
                ("text", models.TextField()),
                ("author", models.TextField()),
                ("updated_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Projection",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("file", models.TextField(db_index=True)),
                ("stamp", models.TextField()),
                ("session_id", models.TextField(db_index=True)),
                ("title", models.TextField()),
                ("cwd", models.TextField()),
                ("created_at", models.BigIntegerField()),
                ("children", models.JSONField(null=True)),
                ("responses", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="Workspace",
            fields=[
                ("workspace_id", models.TextField(primary_key=True, serialize=False)),
                ("path", models.TextField()),
                ("title", models.TextField()),
                ("position", models.IntegerField()),
            ],
            options={
                "ordering": ["position"],
            },
        ),
        migrations.CreateModel(
            name="Exclusion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.TextField()),
                ("value", models.TextField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("kind", "value"), name="one_exclusion_per_value")],
            },
        ),
        migrations.CreateModel(
            name="HiddenPath",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("session_id", models.TextField()),
                ("path", models.TextField()),
                ("hidden", models.BooleanField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("session_id", "path"), name="one_choice_per_path")],
            },
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                ("id", models.IntegerField(primary_key=True, serialize=False)),
                ("turn", models.IntegerField()),
                ("opens_turn", models.BooleanField()),
                ("time", models.BigIntegerField()),
                ("kind", models.TextField()),
                ("source", models.SmallIntegerField(null=True)),
                ("name", models.TextField()),
                ("failed", models.BooleanField()),
                ("detail", models.JSONField(null=True)),
                ("text", models.TextField()),
                ("unmasked", models.TextField()),
            ],
            options={
                "indexes": [models.Index(condition=models.Q(("opens_turn", True)), fields=["id"], name="turn_outline")],
            },
        ),
        migrations.CreateModel(
            name="Session",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("session_id", models.TextField(db_index=True)),
                ("directory", models.TextField(null=True, unique=True)),
                ("trashed", models.BooleanField(db_default=False)),
                ("log_path", models.TextField(db_default="")),
                ("log_size", models.BigIntegerField(db_default=0)),
                ("superseded_size", models.BigIntegerField(db_default=0)),
                ("format_version", models.IntegerField(null=True)),
                ("kind", models.TextField()),
                ("parent_session", models.TextField(db_default="", db_index=True)),
                ("cwd", models.TextField(db_default="")),
                ("cwd_key", models.TextField(db_default="")),
                ("title", models.TextField(db_default="")),
                ("unmasked_title", models.TextField(db_default="")),
                ("title_origin", models.TextField(db_default="")),
                ("label", models.TextField(db_default="")),
                ("agent_preset", models.TextField(db_default="")),
                ("model", models.TextField(db_default="")),
                ("created_at", models.DateTimeField()),
                ("updated_at", models.DateTimeField(db_index=True)),
                ("turns", models.IntegerField(db_default=0)),
                ("steps", models.IntegerField(db_default=0)),
                ("prompts", models.IntegerField(db_default=0)),
                ("replies", models.IntegerField(db_default=0)),
                ("tool_calls", models.IntegerField(db_default=0)),
                ("tool_errors", models.IntegerField(db_default=0)),
                ("uploads", models.IntegerField(db_default=0)),
                ("compactions", models.IntegerField(db_default=0)),
                ("input_tokens", models.BigIntegerField(db_default=0)),
                ("cache_read_tokens", models.BigIntegerField(db_default=0)),
                ("cache_write_tokens", models.BigIntegerField(db_default=0)),
                ("output_tokens", models.BigIntegerField(db_default=0)),
                ("total_tokens", models.BigIntegerField(db_default=0)),
                ("compaction_tokens", models.JSONField(null=True)),
                ("message_count", models.IntegerField(db_default=0)),
                ("inherited_count", models.IntegerField(db_default=0)),
                ("first_message_time", models.BigIntegerField(db_default=0)),
                ("turn_open", models.BooleanField(db_default=False)),
                ("blank", models.BooleanField(db_default=False)),
                ("problems", models.JSONField(null=True)),
                ("credentials", models.JSONField(null=True)),
                ("is_primary", models.BooleanField(db_default=False)),
                ("root_pk", models.BigIntegerField(db_default=0, db_index=True)),
                ("child_count", models.IntegerField(db_default=0)),
                ("workspace_id", models.TextField(db_default="")),
                ("archived", models.BooleanField(db_default=False)),
                ("pinned", models.BooleanField(db_default=False)),
                ("indexed_from", models.IntegerField(null=True)),
                ("indexed_title", models.TextField(db_default="")),
                ("stamp", models.TextField(db_default="")),
                ("cursor", models.BinaryField(null=True)),
            ],
            options={
                "verbose_name": "session",
                "verbose_name_plural": "sessions",
                "indexes": [
                    models.Index(condition=models.Q(("trashed", True)), fields=["id"], name="trashed_sessions"),
                    models.Index(fields=["trashed", "is_primary", "cwd_key", "cwd"], name="session_places"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Tag",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("session_id", models.TextField()),
                ("name", models.TextField(db_index=True)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("session_id", "name"), name="one_tag_per_session")],
            },
        ),
        migrations.CreateModel(
            name="SessionFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", models.TextField()),
                ("path_key", models.TextField(db_index=True)),
                ("role", models.TextField()),
                ("position", models.IntegerField()),
                ("first_time", models.BigIntegerField()),
                ("last_time", models.BigIntegerField(db_index=True)),
                (
                    "session",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="touches",
                        to="sessions_app.session",
                    ),
                ),
            ],
            options={
                "verbose_name": "file",
                "verbose_name_plural": "files",
                "constraints": [
                    models.UniqueConstraint(fields=("session", "path_key", "role"), name="one_touch_per_role")
                ],
            },
        ),
        migrations.CreateModel(
            name="ToolUse",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.TextField()),
                ("name", models.TextField()),
                ("detail", models.TextField()),
                ("calls", models.IntegerField()),
                ("failures", models.IntegerField()),
                (
                    "session",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="tool_uses",
                        to="sessions_app.session",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("session", "kind", "name", "detail"), name="one_tally_per_tool")
                ],
            },
        ),
        migrations.CreateModel(
            name="Usage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slot", models.BigIntegerField()),
                ("model", models.TextField()),
                ("compaction", models.BooleanField()),
                ("input", models.BigIntegerField()),
                ("cache_read", models.BigIntegerField()),
                ("cache_write", models.BigIntegerField()),
                ("output", models.BigIntegerField()),
                (
                    "session",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="usage",
                        to="sessions_app.session",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("session", "slot", "model", "compaction"), name="one_usage_per_slot"
                    )
                ],
            },
        ),
    ]
