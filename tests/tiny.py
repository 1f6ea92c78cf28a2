"""Small random models, saved as their real counterparts are on the hub."""

import json
import re
from pathlib import Path

import torch
import transformers as tf
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from evcap.models.presets import BLIP2, SIGLIP2

TEXT = (
    "User Assistant Write a short caption for this image . X Y Z Q is are a an the dog cat cup red "
    "green blue yellow square circle stripes on in with grass table sitting running thing plain "
    "white background"
)
SMALL = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}


def tokenizer(special):
    made = Tokenizer(models.BPE())
    made.pre_tokenizer, made.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(special_tokens=special, initial_alphabet=alphabet, show_progress=False)
    made.train_from_iterator([f" {TEXT} A"], trainer)
    return made


def save(model, folder, words=None, **options):
    model.save_pretrained(folder, **options)
    if words:
        words.save(str(folder / "tokenizer.json"))


def smolvlm(folder):
    words = tokenizer(
        [
            "<pad>",
            "<|im_start|>",
            "<fake_token_around_image>",
            "<global-img>",
            "<end_of_utterance>",
            "<image>",
        ]
    )
    text = SMALL | {
        "model_type": "llama",
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "initializer_range": 0.2,
    }
    config = tf.Idefics3Config(
        vision_config=SMALL | {"image_size": 64, "patch_size": 8},
        text_config=text | {"vocab_size": words.get_vocab_size(), "pad_token_id": 0},
        scale_factor=4,
        image_token_id=5,
        pad_token_id=0,
        tie_word_embeddings=False,
    )
    save(tf.Idefics3ForConditionalGeneration(config), folder, words)


def siglip(folder):
    words = tokenizer(["<pad>"])
    text = SMALL | {"vocab_size": words.get_vocab_size(), "max_position_embeddings": 32}
    config = tf.SiglipConfig(text_config=text, vision_config=SMALL | {"image_size": 56, "patch_size": 4})
    model = tf.SiglipModel(config)
    with torch.no_grad():  # so that keys follow a picture's colours, and unlike pictures get unlike keys
        model.vision_model.embeddings.patch_embedding.weight *= 20
        model.vision_model.head.probe *= 0.1
    save(model, folder, words)


def blip2(folder, text_folder, queries=4, width=32):
    """The captioning model, in shards, and the retrieval model that has the Q-Former's text branch."""
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *dict.fromkeys(re.findall(r"\w+", TEXT.lower()))]
    words = Tokenizer(models.WordPiece({word: i for i, word in enumerate(vocabulary)}, unk_token="[UNK]"))
    words.normalizer, words.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    words.add_special_tokens(vocabulary[:4])
    words.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))

    def config(text_input):
        former = SMALL | {"hidden_size": width, "vocab_size": len(vocabulary), "initializer_range": 0.2}
        return tf.Blip2Config(
            vision_config=SMALL
            | {"hidden_size": 48, "image_size": 28, "patch_size": 14, "initializer_range": 0.2},
            qformer_config=former | {"use_qformer_text_input": text_input},
            text_config={"model_type": "t5", "d_model": 16, "d_ff": 16, "num_layers": 1, "num_heads": 1},
            num_query_tokens=queries,
        )

    model = tf.Blip2ForConditionalGeneration(config(False))
    torch.nn.init.normal_(model.query_tokens)
    save(model, folder, max_shard_size="200KB")
    save(tf.Blip2ForImageTextRetrieval(config(True)), text_folder, words)


def gpt2(folder):
    words = tokenizer(["<|endoftext|>"])
    config = tf.GPT2Config(
        vocab_size=words.get_vocab_size(), n_embd=48, n_layer=2, n_head=2, initializer_range=0.2
    )
    save(tf.GPT2LMHeadModel(config), folder, words)


def llama(folder):
    words = tokenizer(["<s>"])
    config = tf.LlamaConfig(vocab_size=words.get_vocab_size(), initializer_range=0.2, **SMALL)
    save(tf.LlamaForCausalLM(config), folder, words)


def vgg(folder):
    folder.mkdir(parents=True)
    weights, inputs = {"head.fc.weight": torch.zeros(2, 2)}, 3
    for place, outputs in {0: 4, 3: 4, 5: 8, 8: 8, 11: 8, 14: 16}.items():
        weights[f"features.{place}.weight"] = torch.randn(outputs, inputs, 3, 3) * (2 / 9 / inputs) ** 0.5
        weights[f"features.{place}.bias"], inputs = torch.zeros(outputs), outputs
    save_file(weights, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps({"architecture": "vgg16"}))


def resnet(folder):
    config = tf.ResNetConfig(embedding_size=8, hidden_sizes=[8, 8, 16, 16], depths=[1, 1, 1, 1])
    save(tf.ResNetForImageClassification(config), folder)


def make_all(root: Path):
    """With EVCAP_MODELS set to `root`, every preset but `default` and `large` runs on these."""
    torch.manual_seed(0)
    tf.logging.disable_progress_bar()
    smolvlm(root / "smolvlm")
    siglip(root / SIGLIP2)
    blip2(root / BLIP2, root / "Salesforce/blip2-itm-vit-g")
    gpt2(root / "openai-community/gpt2")
    llama(root / "lmsys/vicuna-7b-v1.3")
    vgg(root / "timm/vgg16.tv_in1k")
    resnet(root / "microsoft/resnet-50")


def painter(folder):
    """A Stable Diffusion pipeline."""
    import diffusers

    blocks = {"block_out_channels": (8,), "norm_num_groups": 4, "layers_per_block": 1}
    unet = diffusers.UNet2DConditionModel(
        sample_size=8,
        down_block_types=("CrossAttnDownBlock2D",),
        up_block_types=("CrossAttnUpBlock2D",),
        cross_attention_dim=32,
        attention_head_dim=2,
        **blocks,
    )
    vocabulary = {word: i for i, word in enumerate(["<|startoftext|>", "<|endoftext|>", *"abcdefghijklmnop"])}
    diffusers.StableDiffusionPipeline(
        vae=diffusers.AutoencoderKL(**blocks),
        text_encoder=tf.CLIPTextModel(
            tf.CLIPTextConfig(vocab_size=32, bos_token_id=0, eos_token_id=1, **SMALL)
        ),
        tokenizer=tf.CLIPTokenizer(vocab=vocabulary, merges=[], model_max_length=24),
        unet=unet,
        scheduler=diffusers.DDIMScheduler(steps_offset=1, clip_sample=False),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    ).save_pretrained(folder)
