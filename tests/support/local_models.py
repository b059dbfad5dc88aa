"""Small real models, and tiny random ones of other architectures."""

import asyncio

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def ask(model, *requests):
    """The replies to concurrent requests; a failure takes its reply's place."""

    async def together():
        return await asyncio.gather(*map(model.complete, requests), return_exceptions=True)

    return asyncio.run(together())


def tiny_network(model_type, **changes):
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    sizes = {
        "vocab_size": 200,
        "hidden_size": 64,
        "intermediate_size": 128,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 16,
        "initializer_range": 0.2,
        "pad_token_id": 0,
        "bos_token_id": 1,
        "eos_token_id": 2,
    }
    torch.manual_seed(0)
    config = AutoConfig.for_model(model_type, **sizes | changes)
    return AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
