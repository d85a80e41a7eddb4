from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("people", "0005_money"),
    ]

    operations = [
        migrations.AddField(
            model_name="preferences",
            name="adopted_exclusions",
            field=models.JSONField(default=list),
        ),
    ]
