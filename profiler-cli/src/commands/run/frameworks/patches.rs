//! The edits to the frameworks' own sources. A copy that does not compile with them is built without.
//!
//! Patched code can name the public API as `::layer_profiler_shim`, the crates behind it by their own
//! names, and the adapter as `crate::__profiler`. The adapter knows of them by the cfg `layer_profiler_patched`.

use anyhow::Result;
use syn::spanned::Spanned;
use syn::{ImplItem, Item, Visibility};

use super::hooks::{record_containers, record_layers};
use super::tracing;
use crate::commands::run::annotate::{Edit, SourceFile};
use crate::commands::run::source::folder_of;

pub struct Patch {
    pub crate_name: &'static str,
    /// From the folder of the crate's root. A version that lacks the file goes without the patch.
    file: &'static str,
    edit: fn(&mut SourceFile, &syn::File),
}

pub const PATCHES: &[Patch] = &[
    // It is private in the first releases of 0.8.
    Patch {
        crate_name: "candle_core",
        file: "backprop.rs",
        edit: |file, syntax| expose_method(file, syntax, "sorted_nodes"),
    },
    Patch { crate_name: "candle_core", file: "op.rs", edit: tracing::operations },
    Patch { crate_name: "candle_core", file: "tensor.rs", edit: expose_fields },
    Patch { crate_name: "candle_core", file: "tensor.rs", edit: tracing::tensors },
    Patch { crate_name: "candle_core", file: "conv.rs", edit: tracing::convolutions },
    Patch { crate_name: "candle_core", file: "safetensors.rs", edit: tracing::files },
    Patch { crate_name: "candle_core", file: "npy.rs", edit: tracing::files },
    Patch { crate_name: "candle_core", file: "backprop.rs", edit: tracing::autograd },
    Patch { crate_name: "candle_core", file: "quantized/mod.rs", edit: tracing::quantized },
    Patch { crate_name: "candle_core", file: "quantized/mod.rs", edit: record_layers },
    Patch { crate_name: "candle_core", file: "quantized/gguf_file.rs", edit: tracing::gguf },
    Patch { crate_name: "candle_nn", file: "var_builder.rs", edit: tracing::var_builder },
    Patch { crate_name: "candle_nn", file: "sequential.rs", edit: record_containers },
    Patch { crate_name: "candle_nn", file: "activation.rs", edit: record_layers },
    Patch { crate_name: "candle_nn", file: "batch_norm.rs", edit: record_layers },
    Patch { crate_name: "candle_nn", file: "conv.rs", edit: record_layers },
    Patch { crate_name: "candle_nn", file: "embedding.rs", edit: record_layers },
    Patch { crate_name: "candle_nn", file: "group_norm.rs", edit: record_layers },
    Patch { crate_name: "candle_nn", file: "layer_norm.rs", edit: record_layers },
    Patch { crate_name: "candle_nn", file: "linear.rs", edit: record_layers },
    Patch { crate_name: "candle_nn", file: "ops.rs", edit: record_layers },
    Patch { crate_name: "candle_nn", file: "rnn.rs", edit: record_layers },
    Patch { crate_name: "candle_nn", file: "group_norm.rs", edit: expose_fields },
    Patch { crate_name: "candle_nn", file: "layer_norm.rs", edit: expose_fields },
    Patch { crate_name: "candle_nn", file: "rnn.rs", edit: expose_fields },
];

/// `files` starts with the crate's root, and gains those that are patched. No other is parsed.
pub fn apply(crate_name: &str, files: &mut Vec<SourceFile>) -> Result<()> {
    let root = files[0].path.clone();
    for patch in PATCHES.iter().filter(|patch| patch.crate_name == crate_name) {
        let path = folder_of(&root).join(patch.file);
        if path.is_file() && !files.iter().any(|file| file.path == path) {
            files.push(SourceFile::read(&path, &root)?);
        }
        if let Some(file) = files.iter_mut().find(|file| file.path == path)
            && let Some(syntax) = file.parse()
        {
            (patch.edit)(file, &syntax);
        }
    }
    Ok(())
}

/// Lets the adapter read the fields of the file's structs.
fn expose_fields(file: &mut SourceFile, syntax: &syn::File) {
    for item in &syntax.items {
        let Item::Struct(item) = item else { continue };
        for field in &item.fields {
            expose(file, &field.vis, field.ident.as_ref().map_or_else(|| field.ty.span(), Spanned::span));
        }
    }
}

fn expose_method(file: &mut SourceFile, syntax: &syn::File, name: &str) {
    for item in &syntax.items {
        let Item::Impl(block) = item else { continue };
        for item in &block.items {
            if let ImplItem::Fn(method) = item
                && method.sig.ident == name
            {
                expose(file, &method.vis, method.sig.span());
            }
        }
    }
}

/// `next` is what follows the visibility.
fn expose(file: &mut SourceFile, visibility: &Visibility, next: proc_macro2::Span) {
    if let Visibility::Inherited = visibility {
        file.edits.push(Edit::insert(file.bytes(next).start, "pub(crate) ".into()));
    }
}
