//! Shell completions and the man page, from the definitions of the options.

use anyhow::Result;
use clap::CommandFactory;
use clap_mangen::Man;

use crate::Cli;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut script = vec![];
        clap_complete::generate(self.shell, &mut Cli::command(), "vindex", &mut script);
        Ok(context.write(|out| out.write_all(&script))?)
    }
}

/// One page, with a section for each command.
pub fn man(context: &Context) -> Result<()> {
    let program = Cli::command().disable_help_subcommand(true);
    Ok(context.write(|out| {
        let page = Man::new(program.clone());
        page.render_title(out)?;
        page.render_name_section(out)?;
        page.render_synopsis_section(out)?;
        page.render_options_section(out)?;
        for command in program.get_subcommands() {
            let page = Man::new(command.clone().disable_help_flag(true));
            let mut text = vec![];
            page.render_description_section(&mut text)?;
            page.render_options_section(&mut text)?;
            let text = String::from_utf8_lossy(&text).replace(".SH DESCRIPTION\n", "").replace(".SH ", ".SS ");
            write!(out, ".SH \"vindex {}\"\n{text}", command.get_name())?;
        }
        page.render_extra_section(out)
    })?)
}
