//! Keys that announce their vendor with a prefix.

use std::{ops::Range, sync::LazyLock};

use aho_corasick::{AhoCorasick, MatchKind};

use super::{Finding, head, last_run, looks, run, stand_ins::is_blanked, tail};

/// A kind, its prefixes, the fewest characters that follow, and which besides letters and digits.
type Format = (&'static str, &'static [&'static str], usize, &'static str);

const TELEGRAM: &str = "Telegram bot token";
const DISCORD: &str = "Discord bot token";

const FORMATS: &[Format] = &[
    ("Anthropic API key", &["sk-ant-"], 16, "-_"),
    ("OpenRouter API key", &["sk-or-"], 17, "-_"),
    ("OpenAI API key", &["sk-proj-", "sk-svcacct-", "sk-admin-"], 16, "-_"),
    ("OpenAI-style API key", &["sk-"], 20, "-_"),
    ("Google API key", &["AIza"], 30, "-_"),
    ("Google API key", &["AQ.Ab"], 40, "-_"),
    ("Google OAuth token", &["ya29.", "1//0"], 30, "-_."),
    ("Google OAuth secret", &["GOCSPX-"], 24, "-_"),
    ("Hugging Face token", &["hf_", "api_org_"], 30, ""),
    ("Groq API key", &["gsk_"], 40, ""),
    ("xAI API key", &["xai-"], 40, ""),
    ("Perplexity API key", &["pplx-"], 40, ""),
    ("Replicate token", &["r8_"], 30, ""),
    ("NVIDIA API key", &["nvapi-"], 40, "-_"),
    ("Cerebras API key", &["csk-"], 40, ""),
    ("Pinecone API key", &["pcsk_"], 40, "_"),
    ("Tavily API key", &["tvly-"], 28, "-"),
    ("LangSmith API key", &["lsv2_pt_", "lsv2_sk_"], 32, "_"),
    ("AWS access key", &["AKIA", "ASIA", "ABIA", "ACCA"], 16, ""),
    ("AWS Bedrock key", &["ABSKQmVkcm9ja0", "bedrock-api-key-"], 60, "+/="),
    ("Alibaba Cloud key", &["LTAI"], 16, ""),
    ("DigitalOcean token", &["dop_v1_", "doo_v1_", "dor_v1_"], 40, ""),
    ("Databricks token", &["dapi"], 32, ""),
    ("Heroku key", &["HRKU-"], 32, "-_"),
    ("Netlify token", &["nfp_"], 32, ""),
    ("Supabase key", &["sbp_", "sb_secret_"], 28, "-_"),
    ("Fly.io token", &["fm2_", "fo1_"], 40, "-_+/="),
    ("Tailscale key", &["tskey-"], 24, "-"),
    ("Vault token", &["hvs.", "hvb."], 24, "-_"),
    ("Doppler token", &["dp.pt.", "dp.st.", "dp.sa."], 40, "-_."),
    ("PlanetScale token", &["pscale_tkn_", "pscale_pw_"], 32, "-_"),
    ("Grafana token", &["glsa_", "glc_"], 32, "_+/="),
    ("Sentry token", &["sntrys_", "sntryu_"], 40, "_+/="),
    ("1Password token", &["ops_eyJ"], 60, "-_+/="),
    ("GitHub token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], 20, ""),
    ("GitHub token", &["github_pat_"], 30, "_"),
    ("GitLab token", &["glpat-", "gldt-", "glrt-", "glptt-", "gloas-", "glcbt-"], 20, "-_."),
    ("Atlassian token", &["ATATT3", "ATCTT3", "ATBB"], 28, "-_="),
    ("npm token", &["npm_"], 32, ""),
    ("PyPI token", &["pypi-AgE"], 40, "-_"),
    ("RubyGems key", &["rubygems_"], 48, ""),
    ("Docker Hub token", &["dckr_pat_", "dckr_oat_"], 24, "-_"),
    ("Slack token", &["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxc-", "xoxe-", "xapp-"], 16, "-"),
    ("Slack webhook", &["hooks.slack.com/services/", "hooks.slack.com/workflows/"], 30, "/"),
    ("Discord webhook", &["discord.com/api/webhooks/", "discordapp.com/api/webhooks/"], 50, "-_/"),
    (DISCORD, &["MT", "MD", "Mj", "Mz", "NT", "ND", "Nj", "Nz", "OT", "OD"], 56, "-_."),
    ("SendGrid API key", &["SG."], 50, "-_."),
    ("Twilio API key", &["SK"], 32, ""),
    ("Mailgun API key", &["key-"], 32, ""),
    ("Brevo API key", &["xkeysib-"], 64, "-"),
    ("Notion token", &["ntn_", "secret_"], 40, ""),
    ("Linear API key", &["lin_api_"], 36, ""),
    ("Figma token", &["figd_"], 36, "-_"),
    ("Postman API key", &["PMAK-"], 50, "-"),
    ("Stripe key", &["sk_live_", "sk_test_", "rk_live_", "rk_test_"], 16, ""),
    ("Stripe webhook secret", &["whsec_"], 24, "+/="),
    ("Square token", &["sq0atp-", "sq0csp-"], 22, "-_"),
    ("Braintree token", &["access_token$production$"], 40, "$"),
    ("Shopify token", &["shpat_", "shpss_", "shpca_", "shppa_"], 32, ""),
    ("age secret key", &["AGE-SECRET-KEY-1"], 50, ""),
];

/// No key takes more characters than this to tell from a word.
const SAMPLE: usize = 128;

pub fn kinds() -> impl Iterator<Item = &'static str> {
    FORMATS.iter().map(|format| format.0).chain([TELEGRAM])
}

pub fn find(text: &str) -> Vec<Finding> {
    static PREFIXES: LazyLock<(AhoCorasick, Vec<&Format>)> = LazyLock::new(|| {
        let pairs = FORMATS.iter().flat_map(|format| format.1.iter().map(move |prefix| (*prefix, format)));
        let (prefixes, formats): (Vec<_>, _) = pairs.unzip();
        (AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(prefixes).unwrap(), formats)
    });
    let mut findings = Vec::from_iter(text.match_indices(":A").filter_map(|(at, _)| telegram(text, at)));
    for prefix in PREFIXES.0.find_iter(text).filter(|found| starts_word(&text.as_bytes()[..found.start()])) {
        if findings.last().is_none_or(|last| !last.range.contains(&prefix.start())) {
            findings.extend(prefixed(text, prefix.range(), PREFIXES.1[prefix.pattern()]));
        }
    }
    findings
}

/// A word also starts after an escape, as in a JSON string or a URL.
pub fn starts_word(before: &[u8]) -> bool {
    matches!(before, [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _])
        || !before.last().is_some_and(u8::is_ascii_alphanumeric)
}

fn prefixed(
    text: &str,
    Range { start, end }: Range<usize>,
    &(kind, _, fewest, others): &Format,
) -> Option<Finding> {
    // Every key soon has some letters in a row, and Discord's first part has no dot.
    let is_apt =
        |start| if kind == DISCORD { !head(start, 21).contains('.') } else { like!(start, r"[A-Za-z\d]{5}") };
    let rest = Some(&text[end..]).filter(|rest| is_apt(head(rest, 24)))?;
    let sample =
        Some(run(head(rest, SAMPLE), others).trim_end_matches('.')).filter(|body| body.len() >= fewest)?;
    let is_hex = || sample.len() == fewest && sample.bytes().all(|byte| byte.is_ascii_hexdigit());
    // The shortest prefixes also occur in words and inside encoded data.
    let fits = match kind {
        "AWS access key" => sample.len() == fewest && !sample.contains(char::is_lowercase),
        // The bot's number in base 64, a time and a signature.
        DISCORD => like!(sample, r"^[^.]{21,26}\.[^.]{6,7}\.[^.]{27,}$"),
        "Twilio API key" | "Databricks token" => is_hex(),
        "Mailgun API key" => is_hex() && !text[..start].ends_with(['-', '_']),
        _ => !is_phrase(sample),
    };
    let encoded = || last_run(tail(&text[..start], 64), "+/").len() == 64;
    (fits && !is_blanked(sample) && !encoded())
        .then(|| Finding { kind, range: start..end + run(rest, others).trim_end_matches('.').len() })
}

/// `sk-learn-compatible-estimator`. A random key can look like words, but not like short ones with dashes.
fn is_phrase(text: &str) -> bool {
    let start = head(text, 40);
    !like!(start, r"[A-Za-z\d+=]{17}") && !looks::is_random(start)
}

/// The bot's number, a colon, and 35 characters.
fn telegram(text: &str, colon: usize) -> Option<Finding> {
    let digits = tail(&text[..colon], 10).bytes().rev().take_while(u8::is_ascii_digit).count();
    let key = run(head(&text[colon + 1..], SAMPLE), "-_");
    (digits >= 8 && (34..=36).contains(&key.len()) && !is_blanked(key))
        .then(|| Finding { kind: TELEGRAM, range: colon - digits..colon + 1 + key.len() })
}
