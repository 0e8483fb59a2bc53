//! DINOv2's vision transformer, on RTen's kernels. Tokens lie one after another, the class token first.

use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::NdTensorView;
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};
use serde::{Deserialize, Serialize};

use super::weights::Weights;
use crate::error::Failure;

/// What `config.json` says that the weights do not show.
#[derive(Deserialize, Serialize)]
pub struct Config {
    model_type: String,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    patch_size: usize,
    layer_norm_eps: f32,
    hidden_act: String,
}

pub struct Transformer {
    pub patch: usize,
    width: usize,
    heads: usize,
    embedding: Linear,
    /// The class token, and then what each patch's position adds.
    start: Vec<f32>,
    blocks: Vec<Block>,
    norm: Norm,
}

struct Block {
    norms: [Norm; 2],
    queries: Linear,
    keys: Linear,
    values: Linear,
    /// `mixing` and `narrowing` have their layer scales multiplied in.
    mixing: Linear,
    narrowing: Linear,
    widening: Linear,
}

struct Linear {
    weights: PackedBMatrix<f32>,
    bias: Vec<f32>,
}

struct Norm {
    scale: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

fn matrix(values: &[f32], shape: [usize; 2], strides: [usize; 2]) -> Result<NdTensorView<'_, f32, 2>, Failure> {
    Ok(NdTensorView::from_slice_with_strides(shape, values, strides)?)
}

impl Linear {
    /// Loads a layer whose outputs are multiplied by `scale`.
    fn new(weights: &Weights<'_>, name: &str, inputs: usize, scale: Option<Vec<f32>>) -> Result<Self, Failure> {
        let mut bias = weights.all(&format!("{name}.bias"))?;
        let mut rows = weights.exactly(&format!("{name}.weight"), bias.len() * inputs)?;
        for ((row, bias), factor) in rows.chunks_mut(inputs.max(1)).zip(&mut bias).zip(scale.unwrap_or_default()) {
            row.iter_mut().chain([bias]).for_each(|value| *value *= factor);
        }
        let gemm: GemmExecutor = GemmExecutor::new();
        Ok(Self { weights: gemm.prepack_b(matrix(&rows, [inputs, bias.len()], [1, inputs])?), bias })
    }

    /// Adds its outputs for these tokens to `sums`.
    fn add_to(&self, sums: &mut [f32], tokens: &[f32]) -> Result<(), Failure> {
        let count = sums.len() / self.bias.len().max(1);
        let inputs = tokens.len() / count.max(1);
        let tokens = GemmInputA::Unpacked(matrix(tokens, [count, inputs], [inputs, 1])?);
        let options = GemmOptions { beta: 1.0, bias: Some(BiasVector::Row(&self.bias)), ..Default::default() };
        Ok(GemmExecutor::new().gemm(sums, tokens, GemmInputB::Packed(&self.weights), options)?)
    }

    fn apply(&self, tokens: &[f32], width: usize) -> Result<Vec<f32>, Failure> {
        let mut outputs = vec![0.0; tokens.len() / width * self.bias.len()];
        self.add_to(&mut outputs, tokens).map(|()| outputs)
    }
}

impl Norm {
    fn apply(&self, tokens: &[f32]) -> Vec<f32> {
        let mut tokens = tokens.to_vec();
        let count = self.scale.len() as f32;
        for token in tokens.chunks_mut(self.scale.len()) {
            let mean = Sum::new(token).dispatch() / count;
            let scale = (SumSquareSub::new(token, mean).dispatch() / count + self.epsilon).sqrt().recip();
            let (element_scale, element_bias) = (Some(&self.scale[..]), Some(&self.bias[..]));
            let options = NormalizeOptions { pre_scale_bias: mean, scale, element_scale, bias: 0.0, element_bias };
            Normalize::new_mut(token, options).dispatch();
        }
        tokens
    }
}

impl Transformer {
    /// Loads the model for square images of `side` pixels.
    pub fn new(config: &Config, weights: &Weights<'_>, side: usize) -> Result<Self, Failure> {
        let &Config { num_attention_heads: heads, patch_size: patch, layer_norm_eps: epsilon, .. } = config;
        if (&*config.model_type, &*config.hidden_act) != ("dinov2", "gelu") {
            return Err(format!("its type is {} with {}", config.model_type, config.hidden_act).into());
        }
        let class = weights.all("embeddings.cls_token")?;
        let width = class.len();
        if width == 0 || !width.is_multiple_of(heads) || !(4..=side).contains(&patch) {
            return Err(format!("it has {heads} heads for {width} values, and patches of {patch}").into());
        }
        let norm = |name: &str| -> Result<Norm, Failure> {
            let part = |part| weights.exactly(&format!("{name}.{part}"), width);
            Ok(Norm { scale: part("weight")?, bias: part("bias")?, epsilon })
        };
        let to_width = |name: &str, inputs, scale| {
            weights.exactly(&format!("{name}.bias"), width).and_then(|_| Linear::new(weights, name, inputs, scale))
        };
        let block = |number: usize| -> Result<Block, Failure> {
            let name = |part: &str| format!("encoder.layer.{number}.{part}");
            let attention = |part: &str| to_width(&name(&format!("attention.attention.{part}")), width, None);
            let scale = |which: usize| weights.exactly(&name(&format!("layer_scale{which}.lambda1")), width).map(Some);
            let widening = Linear::new(weights, &name("mlp.fc1"), width, None)?;
            Ok(Block {
                norms: [norm(&name("norm1"))?, norm(&name("norm2"))?],
                queries: attention("query")?,
                keys: attention("key")?,
                values: attention("value")?,
                mixing: to_width(&name("attention.output.dense"), width, scale(1)?)?,
                narrowing: to_width(&name("mlp.fc2"), widening.bias.len(), scale(2)?)?,
                widening,
            })
        };
        let mut start = resampled(&weights.all("embeddings.position_embeddings")?, width, side / patch)?;
        start.iter_mut().zip(class).for_each(|(position, class)| *position += class);
        Ok(Self {
            patch,
            width,
            heads,
            embedding: to_width("embeddings.patch_embeddings.projection", 3 * patch * patch, None)?,
            start,
            blocks: (0..config.num_hidden_layers).map(block).collect::<Result<_, _>>()?,
            norm: norm("layernorm")?,
        })
    }

    pub fn class_token(&self, patches: &[f32]) -> Result<Vec<f32>, Failure> {
        let width = self.width;
        let mut tokens = self.start.clone();
        self.embedding.add_to(&mut tokens[width..], patches)?;
        for (number, block) in (1..).zip(&self.blocks) {
            let normed = block.norms[0].apply(&tokens);
            // Nothing reads the last block's other tokens.
            if number == self.blocks.len() {
                tokens.truncate(width);
            }
            let queries = block.queries.apply(&normed[..tokens.len()], width)?;
            let keys = block.keys.apply(&normed, width)?;
            let values = block.values.apply(&normed, width)?;
            block.mixing.add_to(&mut tokens, &self.attention(&queries, &keys, &values)?)?;
            let mut hidden = block.widening.apply(&block.norms[1].apply(&tokens), width)?;
            Gelu {}.map_mut(&mut hidden);
            block.narrowing.add_to(&mut tokens, &hidden)?;
        }
        Ok(self.norm.apply(&tokens[..width]))
    }

    fn attention(&self, queries: &[f32], keys: &[f32], values: &[f32]) -> Result<Vec<f32>, Failure> {
        let width = self.width;
        let head_width = width / self.heads;
        let (query_count, key_count) = (queries.len() / width, keys.len() / width);
        let gemm = GemmExecutor::new();
        let mut attended = vec![0.0; queries.len()];
        for first in (0..width).step_by(head_width) {
            let queries = GemmInputA::Unpacked(matrix(&queries[first..], [query_count, head_width], [width, 1])?);
            let keys = GemmInputB::Unpacked(matrix(&keys[first..], [head_width, key_count], [1, width])?);
            let scaled = GemmOptions { alpha: (head_width as f32).sqrt().recip(), ..Default::default() };
            let mut shares = vec![0.0; query_count * key_count];
            gemm.gemm(&mut shares, queries, keys, scaled)?;
            shares.chunks_mut(key_count).for_each(|row| _ = Softmax::new_mut(row).dispatch());
            let shares = GemmInputA::Unpacked(matrix(&shares, [query_count, key_count], [key_count, 1])?);
            let values = GemmInputB::Unpacked(matrix(&values[first..], [key_count, head_width], [width, 1])?);
            let mut mixed = vec![0.0; query_count * head_width];
            gemm.gemm(&mut mixed, shares, values, GemmOptions::default())?;
            for (token, head) in attended.chunks_mut(width).zip(mixed.chunks(head_width)) {
                token[first..][..head_width].copy_from_slice(head);
            }
        }
        Ok(attended)
    }
}

/// Resizes the grid of learnt positions by PyTorch's bicubic interpolation, as the reference does.
fn resampled(positions: &[f32], width: usize, side: usize) -> Result<Vec<f32>, Failure> {
    const SHARPNESS: f32 = -0.75;
    let old = (positions.len() / width).saturating_sub(1).isqrt();
    if old == 0 || positions.len() != (1 + old * old) * width {
        return Err("its positions form no square".into());
    }
    let weight = |gap: f32| match gap.abs() {
        gap @ ..=1.0 => ((SHARPNESS + 2.0) * gap - (SHARPNESS + 3.0)) * gap * gap + 1.0,
        gap => SHARPNESS * (((gap - 5.0) * gap + 8.0) * gap - 4.0),
    };
    let taps = |place: usize| {
        let centre = (place as f32 + 0.5) * old as f32 / side as f32 - 0.5;
        let taps = [-1.0, 0.0, 1.0, 2.0].map(|step| centre.floor() + step);
        taps.map(|tap| ((tap as usize).min(old - 1), weight(centre - tap)))
    };
    let mut grid = [&positions[..width], &vec![0.0; side * side * width]].concat();
    for (place, token) in grid.chunks_mut(width).skip(1).enumerate() {
        for (y, down) in taps(place / side) {
            for (x, across) in taps(place % side) {
                for (sum, value) in token.iter_mut().zip(&positions[(1 + y * old + x) * width..]) {
                    *sum += down * across * value;
                }
            }
        }
    }
    Ok(grid)
}
