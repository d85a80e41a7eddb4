from sessions_app.api.base import ContractRouter

router = ContractRouter()
