//! A tiny model whose answers are known by construction, and the real one.

use serde_json::{Map, Value, json};
use tempfile::TempDir;

use super::*;
use crate::detect::{Context, Detector, Settings};

const WORDS: [&str; 7] = ["[UNK]", "[CLS]", "[SEP]", "Zorp", "##ix", "Quux", "Ferreira"];

/// Four dimensions: a word's embedding is its label, and the one layer passes it on unchanged.
/// `Zorp` opens a name, `Quux` goes on with one, and all else is firmly outside.
fn tiny(architecture: &str) -> TempDir {
    let unit = |at: usize| (0..4).map(move |column| f32::from(column == at));
    let is_bert = architecture == "bert";
    let mut tensors: Vec<(String, Vec<usize>, Vec<f32>)> = Vec::new();
    let mut add = |name: String, shape: &[usize], values: Vec<f32>| {
        tensors.push((name, shape.to_vec(), values))
    };
    let embeddings = format!("{architecture}.embeddings");
    let labels = [0, 0, 0, 1, 0, 2, 0];
    add(
        format!("{embeddings}.word_embeddings.weight"),
        &[7, 4],
        labels.into_iter().flat_map(unit).collect(),
    );
    add(format!("{embeddings}.position_embeddings.weight"), &[64, 4], vec![0.0; 256]);
    let (layer, parts) = match is_bert {
        true => (
            "bert.encoder.layer.0",
            "attention.self.query attention.self.key attention.self.value attention.output.dense \
            intermediate.dense output.dense attention.output.LayerNorm output.LayerNorm",
        ),
        false => (
            "distilbert.transformer.layer.0",
            "attention.q_lin attention.k_lin attention.v_lin attention.out_lin \
            ffn.lin1 ffn.lin2 sa_layer_norm output_layer_norm",
        ),
    };
    let parts = parts.split(' ').map(|part| format!("{layer}.{part}"));
    for name in parts.chain([format!("{embeddings}.LayerNorm")]) {
        match name.ends_with("orm") {
            true => add(format!("{name}.weight"), &[4], vec![1.0; 4]),
            false => add(format!("{name}.weight"), &[4, 4], vec![0.0; 16]),
        }
        add(format!("{name}.bias"), &[4], vec![0.0; 4]);
    }
    add(
        "classifier.weight".into(),
        &[3, 4],
        (0..3).flat_map(unit).map(|value| 9.0 * value).collect(),
    );
    add("classifier.bias".into(), &[3], vec![0.0; 3]);

    let (mut header, mut data) = (Map::new(), Vec::new());
    for (name, shape, values) in tensors {
        let offsets = [data.len(), data.len() + 4 * values.len()];
        header.insert(name, json!({"dtype": "F32", "shape": shape, "data_offsets": offsets}));
        data.extend(values.into_iter().flat_map(f32::to_le_bytes));
    }
    let header = Value::Object(header).to_string().into_bytes();
    let [layers, heads] = if is_bert {
        ["num_hidden_layers", "num_attention_heads"]
    } else {
        ["n_layers", "n_heads"]
    };
    let labels = json!({"0": "O", "1": "B-PER", "2": "I-PER"});
    let config = json!({"model_type": architecture, layers: 1, heads: 2, "id2label": labels});
    let folder = tempfile::tempdir().unwrap();
    let write = |file, bytes: &[u8]| fs::write(folder.path().join(file), bytes).unwrap();
    write(WEIGHTS, &[&(header.len() as u64).to_le_bytes()[..], &header, &data].concat());
    write(CONFIG, config.to_string().as_bytes());
    write(VOCABULARY, WORDS.join("\n").as_bytes());
    folder
}

fn detector(model: &str) -> Result<Detector, String> {
    let settings = Settings { neural: Some(model.to_owned()), ..Settings::default() };
    Detector::new(&settings).map_err(|error| error.to_string())
}

fn hidden<'a>(detector: &Detector, text: &'a str) -> Vec<&'a str> {
    let findings = detector.scan(text, &Context::default()).unwrap();
    findings.into_iter().map(|found| &text[found.range]).collect()
}

#[test]
fn a_model_in_a_folder_reads_prose_and_nothing_else() {
    for architecture in ["bert", "distilbert"] {
        let model = Model::load(tiny(architecture).path().to_str().unwrap()).unwrap();
        let text = "It was the Zorpix Quux Zorp again, Quux.\nmode=Zorp level=3 retries=0";
        let mut found = Vec::new();
        model.find(text, 0..text.len(), &mut found);
        let names: Vec<_> = found.into_iter().map(|name| &text[name.range]).collect();
        assert_eq!(names, ["Zorpix Quux", "Zorp", "Quux"]);
    }
}

#[test]
fn each_word_of_a_long_paragraph_is_labelled_once() {
    let model = Model::load(tiny("bert").path().to_str().unwrap()).unwrap();
    let text = format!("and so Zorp{} said", "ix".repeat(MOST_PIECES - 1)).repeat(300);
    let tokens = model.vocabulary.tokens(&text, 0..text.len());
    let labelled = model.label(&model.windows(&tokens));
    assert!(labelled.iter().map(|word| &word.range).eq(tokens.iter().map(|token| &token.range)));
    assert_eq!(labelled.iter().filter(|word| word.person > 0.5).count(), 300);
}

#[test]
fn it_overrules_only_guesses_in_english() {
    let detector = detector(tiny("bert").path().to_str().unwrap()).unwrap();
    assert!(hidden(&detector, "I think Ferreira said it was late.").is_empty());
    assert_eq!(hidden(&detector, "I think Tomas Ferreira said so."), ["Tomas Ferreira"]);
    assert_eq!(hidden(&detector, "I think Dr. Ferreira said so."), ["Ferreira"]);
    assert_eq!(hidden(&detector, "Je pense que Ferreira a dit la vérité."), ["Ferreira"]);
}

#[test]
fn a_broken_model_stops_the_detector_from_being_built() {
    type Damage = fn(Vec<u8>) -> Vec<u8>;
    fn replace(bytes: Vec<u8>, old: &str, new: &str) -> Vec<u8> {
        String::from_utf8(bytes).unwrap().replace(old, new).into_bytes()
    }
    let cases: [(&str, Damage, &str); 8] = [
        (
            WEIGHTS,
            |bytes| bytes[..bytes.len() - 1].to_vec(),
            "classifier.bias is empty or cut short",
        ),
        (WEIGHTS, |bytes| [&bytes[..bytes.len() - 4], &[0xff; 4]].concat(), "not numbers"),
        (WEIGHTS, |_| b"version https://git-lfs".to_vec(), "not a safetensors file"),
        (CONFIG, |bytes| replace(bytes, "\"bert\"", "\"gpt2\""), "`gpt2` are not supported"),
        (CONFIG, |bytes| replace(bytes, "PER", "LOC"), "none of its labels is for people"),
        (CONFIG, |bytes| replace(bytes, "heads\":2", "heads\":0"), "number of heads"),
        (CONFIG, |bytes| replace(bytes, "layers\":1", "layers\":2"), "layer.1"),
        (VOCABULARY, |bytes| replace(bytes, "Quux", "Quux\nmore"), "more tokens than the model"),
    ];
    for (file, damage, cause) in cases {
        let folder = tiny("bert");
        let path = folder.path().join(file);
        fs::write(&path, damage(fs::read(&path).unwrap())).unwrap();
        let message = detector(folder.path().to_str().unwrap()).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
    assert!(detector("./no such folder").unwrap_err().contains("neither a folder nor a name"));
}

#[test]
#[ignore = "needs dslim/bert-base-NER from Hugging Face: run .ci/run"]
fn the_default_model_tells_people_from_places() {
    let cache = tempfile::tempdir().unwrap();
    let hub = Hub { cache: Some(cache.path().to_owned()), ..Hub::from_environment() };
    let detector = detector(hub.fetch(DEFAULT_MODEL).unwrap().to_str().unwrap()).unwrap();
    let text = "Reed has told me that Oda Lindqvist-Berg left Siemens for a bank in Tromsø.";
    assert_eq!(hidden(&detector, text), ["Reed", "Oda Lindqvist-Berg"]);
}
