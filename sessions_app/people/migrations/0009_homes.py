from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("people", "0008_masked_values"),
    ]

    operations = [
        migrations.CreateModel(
            name="AddedHome",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField(unique=True)),
                ("path", models.TextField(unique=True)),
                ("read_only", models.BooleanField(default=False)),
            ],
            options={
                "verbose_name_plural": "added homes",
            },
        ),
        migrations.AddField(
            model_name="spending",
            name="home_key",
            field=models.IntegerField(db_default=0, default=0),
        ),
    ]
