//! The public functions of a package that take a tensor, read from its source.

use cargo_metadata::{CargoOpt, MetadataCommand};
use std::fs;
use std::path::Path;
use syn::visit::{self, Visit};
use syn::{ImplItem, Signature, Type, Visibility};

const TENSORS: &[&str] = &[
    "Tensor",
    "QTensor",
    "QMatMul",
    "EinsumOperand",
    "ArrayBase",
    "ArrayRef",
    "Array",
    "Array1",
    "Array2",
    "ArcArray",
    "CowArray",
    "ArrayView",
    "ArrayViewMut",
];

pub struct Function {
    pub package: &'static str,
    /// The type or the module before its name.
    pub owner: String,
    pub name: String,
    pub is_method: bool,
    /// Its type is a tensor.
    pub is_of_tensor: bool,
    /// Those after the receiver.
    pub arguments: usize,
}

/// Of the newest release of each package that the workspace has locked.
pub fn of(packages: &[&'static str]) -> Vec<Function> {
    let metadata = MetadataCommand::new().features(CargoOpt::AllFeatures).exec().unwrap();
    let mut functions = Vec::new();
    for &package in packages {
        let releases = metadata.packages.iter().filter(|known| known.name == package);
        let newest = releases.max_by_key(|release| &release.version).expect(package);
        read_folder(package, newest.manifest_path.with_file_name("src").as_ref(), &mut functions);
    }
    functions
}

fn read_folder(package: &'static str, folder: &Path, functions: &mut Vec<Function>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            read_folder(package, &path, functions);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let stem = path.file_stem().filter(|&stem| stem != "mod" && stem != "base");
            let module = stem.or(folder.file_name()).unwrap().to_string_lossy().into_owned();
            let file = syn::parse_file(&fs::read_to_string(&path).unwrap());
            Reader { package, module, functions }
                .visit_file(&file.unwrap_or_else(|error| panic!("{path:?}: {error}")));
        }
    }
}

struct Reader<'a> {
    package: &'static str,
    module: String,
    functions: &'a mut Vec<Function>,
}

impl Reader<'_> {
    fn add(&mut self, owner: String, name: String, is_method: bool, arguments: usize) {
        let is_of_tensor = TENSORS.contains(&&*owner);
        self.functions.push(Function {
            package: self.package,
            owner,
            name,
            is_method,
            is_of_tensor,
            arguments,
        });
    }

    fn add_if_on_tensors(&mut self, owner: String, signature: &Signature) {
        // candle-nn's kernels for the CPU take slices.
        let mut operands = Operands { takes_slices: self.package == "candle-nn", found: false };
        signature.inputs.iter().for_each(|input| operands.visit_fn_arg(input));
        let is_method = signature.receiver().is_some();
        if operands.found || (is_method && TENSORS.contains(&&*owner)) {
            self.add(
                owner,
                signature.ident.to_string(),
                is_method,
                signature.inputs.len() - usize::from(is_method),
            );
        }
    }
}

impl Visit<'_> for Reader<'_> {
    fn visit_item_fn(&mut self, function: &syn::ItemFn) {
        if matches!(function.vis, Visibility::Public(_)) {
            self.add_if_on_tensors(self.module.clone(), &function.sig);
        }
    }

    fn visit_item_impl(&mut self, block: &syn::ItemImpl) {
        let (Type::Path(of), None) = (&*block.self_ty, &block.trait_) else { return };
        let owner = of.path.segments.last().unwrap().ident.to_string();
        for item in &block.items {
            match item {
                ImplItem::Fn(function) if matches!(function.vis, Visibility::Public(_)) => {
                    self.add_if_on_tensors(owner.clone(), &function.sig);
                }
                ImplItem::Macro(item) if TENSORS.contains(&&*owner) => {
                    for name in declared_by(&item.mac) {
                        self.add(owner.clone(), name, true, 0);
                    }
                }
                _ => {}
            }
        }
    }
}

/// The names in candle's `unary_op!(exp, Exp)` and in ndarray's `unary_ops! { fn exp fn ln }`.
fn declared_by(invocation: &syn::Macro) -> Vec<String> {
    let words: Vec<_> = invocation.tokens.clone().into_iter().map(|token| token.to_string()).collect();
    let named: Vec<_> = words.windows(2).filter(|pair| pair[0] == "fn").map(|pair| pair[1].clone()).collect();
    if named.is_empty() { words.into_iter().take(1).collect() } else { named }
}

/// Looks for a tensor among the types of a function's parameters.
struct Operands {
    takes_slices: bool,
    found: bool,
}

impl Visit<'_> for Operands {
    fn visit_ident(&mut self, name: &syn::Ident) {
        self.found |= TENSORS.iter().any(|tensor| name == tensor);
    }

    fn visit_type_slice(&mut self, slice: &syn::TypeSlice) {
        self.found |= self.takes_slices && matches!(&*slice.elem, Type::Path(of) if of.path.is_ident("f32"));
        visit::visit_type_slice(self, slice);
    }
}
