//! The helpers that are the same for every crate.

use std::collections::BTreeMap;

use proc_macro2::TokenStream;
use quote::quote;

use crate::api::Home;
use crate::catalog::Helper;
use crate::syntax::{Definition, Item, Path};

pub const BLOCK_ON: &str = "block_on";
pub const HASH_OF: &str = "hash_of";

pub fn path(name: &str) -> Path {
    Item::Helper(name.to_owned()).into()
}

pub fn fixed() -> BTreeMap<String, Helper> {
    let helper = |name: &str, tokens: fn(&TokenStream) -> TokenStream| {
        let helper = Helper {
            definition: Definition::Fixed(tokens),
            home: Home::Public,
            withdrawn: false,
        };
        (name.to_owned(), helper)
    };
    BTreeMap::from([
        helper("FailingReader", failing_reader),
        helper("FailingWriter", failing_writer),
        helper(HASH_OF, hash_of),
        helper(BLOCK_ON, block_on),
    ])
}

fn failing_reader(visibility: &TokenStream) -> TokenStream {
    quote! {
        #visibility struct FailingReader;

        impl std::io::Read for FailingReader {
            fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
                Err(std::io::ErrorKind::Other.into())
            }
        }

        impl std::io::BufRead for FailingReader {
            fn fill_buf(&mut self) -> std::io::Result<&[u8]> {
                Err(std::io::ErrorKind::Other.into())
            }

            fn consume(&mut self, _: usize) {}
        }
    }
}

fn failing_writer(visibility: &TokenStream) -> TokenStream {
    quote! {
        #visibility struct FailingWriter {
            #visibility room: usize,
        }

        impl std::io::Write for FailingWriter {
            fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
                self.room = self.room.checked_sub(bytes.len()).ok_or(std::io::ErrorKind::Other)?;
                Ok(bytes.len())
            }

            fn flush(&mut self) -> std::io::Result<()> {
                Ok(())
            }
        }

        impl std::fmt::Write for FailingWriter {
            fn write_str(&mut self, text: &str) -> std::fmt::Result {
                self.room = self.room.checked_sub(text.len()).ok_or(std::fmt::Error)?;
                Ok(())
            }
        }
    }
}

fn hash_of(visibility: &TokenStream) -> TokenStream {
    quote! {
        #visibility fn hash_of<T: std::hash::Hash + ?Sized>(value: &T) -> u64 {
            let mut hasher = std::collections::hash_map::DefaultHasher::new();
            value.hash(&mut hasher);
            std::hash::Hasher::finish(&hasher)
        }
    }
}

fn block_on(visibility: &TokenStream) -> TokenStream {
    quote! {
        #visibility fn block_on<F: std::future::Future>(future: F) -> F::Output {
            let mut future = Box::pin(future);
            let mut context = std::task::Context::from_waker(std::task::Waker::noop());
            for _ in 0..100 {
                if let std::task::Poll::Ready(output) = future.as_mut().poll(&mut context) {
                    return output;
                }
            }
            panic!("the future needs a reactor");
        }
    }
}
