import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("people", "0010_private_marks"),
    ]

    operations = [
        migrations.CreateModel(
            name="DailyCleanup",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField(unique=True)),
                ("home_key", models.IntegerField()),
                ("choice", models.JSONField()),
                ("saver", models.TextField()),
                ("has_account", models.BooleanField()),
                ("seen_count", models.IntegerField()),
                ("seen_size", models.BigIntegerField()),
                ("due_at", models.DateTimeField()),
                ("clock_at", models.DateTimeField()),
                ("held", models.JSONField(null=True)),
            ],
            options={
                "verbose_name_plural": "daily clean-ups",
            },
        ),
        migrations.CreateModel(
            name="Share",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", models.TextField(unique=True)),
                ("home_key", models.IntegerField()),
                ("folders", models.JSONField(null=True)),
            ],
            options={
                "verbose_name_plural": "shares",
            },
        ),
        migrations.CreateModel(
            name="DailyRun",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField()),
                ("actor", models.TextField()),
                ("size", models.BigIntegerField(default=0)),
                ("taken", models.JSONField(default=list)),
                ("entry_ids", models.JSONField(default=list)),
                ("failure", models.JSONField(null=True)),
                (
                    "cleanup",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="people.dailycleanup"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "runs of daily clean-ups",
            },
        ),
    ]
