//! Code that runs before `main`.

/// Lists a site.
#[doc(hidden)]
#[macro_export]
macro_rules! list_site {
    ($site:ident) => {
        $crate::before_main! {{
            static LINK: $crate::expansion::Listed = $crate::expansion::Listed::new(&$site);
            LINK.join();
        }}
    };
}

/// Runs a block through the loader's table of constructors. Where there is none, it never runs.
#[doc(hidden)]
#[macro_export]
macro_rules! before_main {
    ($body:block) => {
        const _: () = {
            extern "C" fn run() $body

            #[used]
            #[cfg_attr(all(unix, not(target_vendor = "apple")), unsafe(link_section = ".init_array"))]
            #[cfg_attr(
                target_vendor = "apple",
                unsafe(link_section = "__DATA,__mod_init_func,mod_init_funcs")
            )]
            #[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
            static CONSTRUCTOR: extern "C" fn() = run;
        };
    };
}
