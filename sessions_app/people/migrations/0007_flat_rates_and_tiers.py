from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("people", "0006_adopted_exclusions"),
    ]

    operations = [
        migrations.CreateModel(
            name="FlatRate",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("provider", models.TextField(unique=True)),
                ("starts_at", models.DateTimeField(null=True)),
                ("ends_at", models.DateTimeField(null=True)),
            ],
            options={
                "verbose_name_plural": "flat rates",
            },
        ),
        migrations.AddField(
            model_name="price",
            name="over_tokens",
            field=models.IntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="spending",
            name="inherited_until",
            field=models.BigIntegerField(null=True),
        ),
    ]
