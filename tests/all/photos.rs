//! The measure `photo`, on a small model with random weights. The Python tests run the real one.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};

use image::RgbImage;
use serde_json::json;
use vindex::Object;

use crate::common::*;
use crate::images::{jpeg, png};

const WIDTH: usize = 8;
const PATCH: usize = 56;
const TOKENS: usize = 17;

type Weights = BTreeMap<String, Vec<f32>>;

fn model(sandbox: &Sandbox, folder: &str, seed: u64) -> Weights {
    let (rng, mut weights) = (&mut fastrand::Rng::with_seed(seed), Weights::new());
    let mut add = |name: String, count: usize, scale: f32| {
        weights.insert(name, (0..count).map(|_| (rng.f32() - 0.5) * scale).collect())
    };
    let mut layers = vec![
        ("embeddings.patch_embeddings.projection".to_owned(), 3 * PATCH * PATCH, WIDTH),
        ("layernorm".into(), 1, WIDTH),
    ];
    for block in 0..2 {
        let name = |part: &str| format!("encoder.layer.{block}.{part}");
        layers.extend(
            ["attention.query", "attention.key", "attention.value", "output.dense"]
                .map(|part| (name(&format!("attention.{part}")), WIDTH, WIDTH)),
        );
        layers.extend([
            (name("norm1"), 1, WIDTH),
            (name("norm2"), 1, WIDTH),
            (name("mlp.fc1"), WIDTH, 20),
            (name("mlp.fc2"), 20, WIDTH),
        ]);
        (1..3).for_each(|which| _ = add(name(&format!("layer_scale{which}.lambda1")), WIDTH, 3.0));
    }
    for (name, inputs, outputs) in layers {
        add(format!("{name}.weight"), inputs * outputs, 4.0 / (inputs as f32).sqrt());
        add(format!("{name}.bias"), outputs, 0.5);
    }
    add("embeddings.cls_token".into(), WIDTH, 1.0);
    add("embeddings.position_embeddings".into(), TOKENS * WIDTH, 1.0);
    let view = |values| {
        safetensors::tensor::TensorView::new(
            safetensors::Dtype::F32,
            vec![Vec::len(values)],
            bytemuck::cast_slice(values),
        )
        .unwrap()
    };
    sandbox.write(
        format!("{folder}/model.safetensors"),
        safetensors::serialize(weights.iter().map(|(name, values)| (name, view(values))), None).unwrap(),
    );
    let config = json!({"model_type": "dinov2", "num_hidden_layers": 2, "num_attention_heads": 2, "patch_size": PATCH, "layer_norm_eps": 1e-6, "hidden_act": "gelu"});
    sandbox.write(format!("{folder}/config.json"), config.to_string());
    weights
}

/// The paper's formulas, a token at a time.
fn plain(weights: &Weights, photo: &RgbImage) -> Vec<f64> {
    let get = |name: &str| weights[name].iter().map(|&value| f64::from(value)).collect::<Vec<_>>();
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let zip = |a: &[f64], b: &[f64], with: fn(f64, f64) -> f64| {
        a.iter().zip(b).map(|(&a, &b)| with(a, b)).collect::<Vec<_>>()
    };
    let [sum, product] = [|a, b| a + b, |a, b| a * b];
    let biased = |name: &str, token: &[f64]| zip(token, &get(&format!("{name}.bias")), sum);
    let linear = |name: &str, token: &[f64]| {
        biased(name, &get(&format!("{name}.weight")).chunks(token.len()).map(|row| dot(row, token)).collect::<Vec<_>>())
    };
    let norm = |name: &str, token: &[f64]| {
        let centred: Vec<_> = token.iter().map(|value| value - token.iter().sum::<f64>() / WIDTH as f64).collect();
        let unit: Vec<_> =
            centred.iter().map(|value| value / (dot(&centred, &centred) / WIDTH as f64 + 1e-6).sqrt()).collect();
        biased(name, &zip(&unit, &get(&format!("{name}.weight")), product))
    };
    // x times the normal distribution's integral up to x.
    let gelu = |x: f64| {
        x * (0.5
            + (0..500).map(|step| (-0.5 * (x * (f64::from(step) + 0.5) / 500.0).powi(2)).exp()).sum::<f64>() * x
                / 500.0
                / std::f64::consts::TAU.sqrt())
    };

    let mut tokens = vec![get("embeddings.cls_token")];
    for (top, left) in (0..4).flat_map(|row| (0..4).map(move |column| (row * PATCH, column * PATCH))) {
        let mut patch = vec![];
        for (channel, (mean, deviation)) in [(0.485, 0.229), (0.456, 0.224), (0.406, 0.225)].into_iter().enumerate() {
            let pixels = (top..top + PATCH)
                .flat_map(|y| (left..left + PATCH).map(move |x| photo[(x as u32, y as u32)][channel]));
            patch.extend(pixels.map(|value| (f64::from(value) / 255.0 - mean) / deviation));
        }
        tokens.push(linear("embeddings.patch_embeddings.projection", &patch));
    }
    tokens = tokens
        .iter()
        .zip(get("embeddings.position_embeddings").chunks(WIDTH))
        .map(|(token, position)| zip(token, position, sum))
        .collect();
    for block in 0..2 {
        let name = |part: &str| format!("encoder.layer.{block}.{part}");
        let [queries, keys, values] = ["query", "key", "value"].map(|part| {
            tokens
                .iter()
                .map(|token| linear(&name(&format!("attention.attention.{part}")), &norm(&name("norm1"), token)))
                .collect::<Vec<_>>()
        });
        for (token, query) in tokens.iter_mut().zip(queries) {
            let attended = |at: usize| {
                let head = at / 4 * 4..at / 4 * 4 + 4;
                let shares: Vec<_> =
                    keys.iter().map(|key| (dot(&query[head.clone()], &key[head.clone()]) / 2.0).exp()).collect();
                dot(&shares, &values.iter().map(|value| value[at]).collect::<Vec<_>>()) / shares.iter().sum::<f64>()
            };
            let mixed = linear(&name("attention.output.dense"), &(0..WIDTH).map(attended).collect::<Vec<_>>());
            *token = zip(token, &zip(&mixed, &get(&name("layer_scale1.lambda1")), product), sum);
            let hidden: Vec<_> = linear(&name("mlp.fc1"), &norm(&name("norm2"), token)).into_iter().map(gelu).collect();
            *token =
                zip(token, &zip(&linear(&name("mlp.fc2"), &hidden), &get(&name("layer_scale2.lambda1")), product), sum);
        }
    }
    norm("layernorm", &tokens[0])
}

#[test]
fn a_photo_gets_the_vector_of_the_plain_formulas_and_the_distance_is_the_angle() {
    let (sandbox, rng) = (Sandbox::new(), &mut fastrand::Rng::with_seed(1));
    let weights = model(&sandbox, "m", 0);
    let measure = format!("photo:model={}", sandbox.path("m").display()).parse().unwrap();
    let photo = RgbImage::from_fn(224, 224, |_, _| [rng.u8(..), rng.u8(..), rng.u8(..)].into());
    let Object::Vector(vector) = from_image("noise", png(photo.clone()), &measure).unwrap().object else { panic!() };
    let expected = plain(&weights, &photo);
    assert!(euclidean(&vector, &expected) < 1e-3, "{vector:?} is not {expected:?}");
    let angle = vindex::Measure::distance(&measure, &vec![2.0, 0.0].into(), &vec![-1.0, 1.0].into()).unwrap();
    assert!((angle - 135f64.to_radians()).abs() < 1e-12);
}

fn with_photos() -> Sandbox {
    let sandbox = Sandbox::new();
    model(&sandbox, "m", 0);
    (0..3).for_each(|seed| _ = sandbox.write(format!("photos/{seed}.jpg"), jpeg(seed)));
    sandbox
}

#[test]
fn an_index_takes_its_own_weights_from_anywhere_and_no_others() {
    let sandbox = with_photos();
    assert_mentions(&sandbox.run("build photos").1, &["`color`", "--measure photo"]);
    sandbox.run("build photos --force --measure photo:model=m");
    assert_eq!(sandbox.run("query photos/1.jpg -k 1 --ids").0, "photos/1.jpg\n");
    std::fs::rename(sandbox.path("m"), sandbox.path("moved")).unwrap();
    // Stored photos need no model.
    for command in
        ["graph", "export -o all.jsonl", "-i copy build all.jsonl", "query --id photos/0.jpg --html page.html"]
    {
        sandbox.run(command);
    }
    sandbox.fails("query photos/1.jpg", &["m/config.json", "photo:model=FOLDER"]);
    assert_eq!(sandbox.json("query photos/1.jpg -k 1 --measure photo:model=moved")["neighbors"][0]["distance"], 0.0);
    model(&sandbox, "m", 1);
    sandbox.fails("query photos/1.jpg --skip-bad", &["weights", "not those"]);
    sandbox.fails("query photos/1.jpg --measure photo:model=m", &["weights"]);
    for (file, cause) in [("m/model.safetensors", "no DINOv2"), ("m/config.json", "config.json")] {
        sandbox.write(file, "{}");
        sandbox.fails("build photos --force --measure photo:model=m", &[file, cause]);
    }
}

/// Serves the files of a folder as a hub does. The first answer with weights breaks off.
fn hub(folder: std::path::PathBuf) -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, mut has_broken) = (format!("http://{}", listener.local_addr().unwrap()), false);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let request: Vec<_> =
                BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let [method, path, _] = request[0].split(' ').collect::<Vec<_>>()[..] else { panic!() };
            let name = path.strip_prefix("/facebook/dinov2-small/resolve/main/").unwrap();
            let bytes = std::fs::read(folder.join(name)).unwrap();
            let breaks = name != "config.json" && !std::mem::replace(&mut has_broken, true);
            let sent = if method == "HEAD" { 0 } else { bytes.len() - usize::from(breaks) };
            let head = format!("x-repo-commit: abc\r\nconnection: close\r\ncontent-length: {}", bytes.len());
            stream
                .write_all(&[format!("HTTP/1.1 200 OK\r\n{head}\r\n\r\n").as_bytes(), &bytes[..sent]].concat())
                .unwrap();
        }
    });
    address
}

#[test]
fn a_model_is_fetched_whole_into_the_usual_cache_and_offline_the_error_says_what_to_fetch() {
    let sandbox = with_photos();
    let address = hub(sandbox.path("m"));
    let build = |offline: &str, status| {
        let variables =
            [("HF_HUB_CACHE", "hub"), ("HF_HUB_OFFLINE", offline), ("HF_ENDPOINT", &address), ("NO_PROXY", "*")];
        texts(sandbox.command("build photos --force --measure photo").envs(variables).output().unwrap(), status).1
    };
    let weights = sandbox.path("hub/models--facebook--dinov2-small/snapshots/abc/model.safetensors");
    for offline in ["1", "0"] {
        assert_mentions(
            &build(offline, 1),
            &["huggingface.co/facebook/dinov2-small", "model.safetensors", "model=FOLDER"],
        );
        assert!(!weights.exists());
    }
    build("0", 0);
    build("1", 0);
    assert!(weights.exists() && sandbox.json("info")["measure"] == "photo");
}

#[test]
fn a_build_that_is_stopped_embeds_no_photo_again() {
    let sandbox = with_photos();
    sandbox.write("photos/9.jpg", "no photo");
    let pending = || std::fs::read(sandbox.path(".vindex/files.pending")).unwrap_or_default();
    sandbox.fails("build photos --measure photo:model=m", &["9.jpg"]);
    let first = pending();
    // A kill may tear the last entry, and only that one is made again.
    sandbox.write(".vindex/files.pending", &first[..first.len() - 5]);
    sandbox.fails("build photos --measure photo:model=m", &["9.jpg"]);
    assert!(!first.is_empty() && pending() == first);
    sandbox.run("build photos --measure photo:model=m --skip-bad");
    sandbox.run("-i fresh build photos --measure photo:model=m --skip-bad");
    assert_eq!((sandbox.run("graph").0, pending()), (sandbox.run("-i fresh graph").0, vec![]));
}
