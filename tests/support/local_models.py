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


def _save_tokenizer(folder):
    from transformers import AutoTokenizer

    from toolgauge.models.local.hub import model_folder

    tokenizer = AutoTokenizer.from_pretrained(model_folder(SMALL))
    tokenizer.save_pretrained(folder)
    return len(tokenizer)


def tiny_chat_model(folder, model_type="llama", **changes):
    """A folder with random weights, and the small model's tokenizer."""
    tiny_network(model_type, vocab_size=_save_tokenizer(folder), **changes).save_pretrained(folder)
    return str(folder)


def tiny_encoder(folder):
    from transformers import RobertaConfig, RobertaModel, RobertaTokenizer

    tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *"Ġabcdefghijklmnopqrstuvwxyz"]
    RobertaTokenizer(vocab={token: n for n, token in enumerate(tokens)}, merges=[]).save_pretrained(folder)
    sizes = {"hidden_size": 24, "intermediate_size": 32, "num_hidden_layers": 2}
    config = RobertaConfig(vocab_size=len(tokens), max_position_embeddings=514, **sizes)
    RobertaModel(config).save_pretrained(folder)
    return str(folder)
