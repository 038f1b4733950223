use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::guard::Guard;

const LETTERS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
const HEX: &str = "0123456789abcdef";

fn random(alphabet: &str, length: usize, seed: u64) -> String {
    let mut generator = fastrand::Rng::with_seed(seed);
    (0..length).filter_map(|_| generator.choice(alphabet.as_bytes())).map(|byte| char::from(*byte)).collect()
}

fn mask(text: &str) -> String {
    Guard { rules: SecretRules::default() }.scrub(text)
}

fn found(text: &str) -> Vec<&str> {
    find(text, &SecretRules::default()).into_iter().map(|finding| &text[finding.range]).collect()
}

/// Asserts that in each line of `places`, with `secret` put at `§`, exactly that is found.
#[track_caller]
fn assert_found(places: &str, secret: &str) {
    let texts = places.lines().map(|place| place.trim().replace('§', secret).replace('¶', "\n"));
    let missed: Vec<_> = texts.filter(|text| found(text) != [secret]).collect();
    assert!(missed.is_empty(), "{missed:#?}");
}

/// Asserts that nothing is found in any line of `samples`.
#[track_caller]
fn assert_passes(samples: &str) {
    let texts = samples.lines().map(|text| text.replace('¶', "\n"));
    let flagged: Vec<_> = texts.filter(|text| !found(text).is_empty()).collect();
    assert!(flagged.is_empty(), "{flagged:#?}");
}

#[test]
fn vendors_keys_are_found_wherever_they_stand() {
    for seed in 0..100 {
        let key = |prefix: &str, alphabet, length| format!("{prefix}{}", random(alphabet, length, seed));
        for key in [
            key("sk-", LETTERS, 48),
            key("sk-", HEX, 32),
            key("sk-proj-", LETTERS, 156),
            key("sk-ant-api03-", LETTERS, 95),
            key("AIza", LETTERS, 35),
            key("AKIA", &LETTERS[..26], 16),
            key("ghp_", LETTERS, 36),
            key("glpat-", LETTERS, 26),
            key("hf_", &LETTERS[..52], 34),
            key("xoxb-2837465019-", LETTERS, 24),
            key("sk_live_", LETTERS, 24),
            key("7283746501:AA", LETTERS, 33),
            [key("MT", LETTERS, 24), key("", LETTERS, 6), key("", LETTERS, 38)].join("."),
            [key("eyJ", LETTERS, 33), key("eyJ", LETTERS, 60), key("", LETTERS, 43)].join("."),
        ] {
            assert_found("§\nUse §.\n鍵は§です\n{\"a\":\"x\\n§\"}\n(`§`)\n?q=a%20§&b", &key);
        }
    }
}

#[test]
fn passwords_are_found_by_their_label() {
    let places = r#"DB_PASSWORD=§
        export PGPASSWORD='§' && psql
        SMTP_PASS=§ # mail
        {"user": "a", "password": "§"}
        {\"password\":\"§\"}
        db:¶  password: §¶  port: 5432
        spring.datasource.password=§
        const DB_PASSWORD: &str = "§";
        connect(user="a", passwd='§')
        os.environ["DB_PASSWORD"] = "§"
        define('DB_PASSWORD', '§');
        Server=db;User Id=sa;Password=§;Encrypt=true
        <password>§</password>
        **Password:** `§`
        | password | § |
        My password is § and it is old
        The password for the staging database is §.
        I changed the password to § yesterday
        Log in as admin with password §
        tool --password § --verbose
        mysql -u root -p§ shop
        sshpass -p § ssh a
        docker login -u a -p '§'
        パスワード（初期値）は§です
        curl -u admin:§ https://a.test
        postgres://app:§@db.internal:5432/shop
        パスワードは§です。
        パスワード：§
        管理者のパスワードは、「§」にしました
        パスワード（本番）＝§
        【パスワード】§
        パスワード：¶§
        - name: DB_PASSWORD¶  value: §
        CREATE USER 'a'@'%' IDENTIFIED BY '§';
        ConvertTo-SecureString "§" -AsPlainText
        ID: taro　PW: §"#;
    for password in ["hunter22", "Tr0ub4dor&3", "S3cr3t!pass", "Winter2031!", "p@ssw0rd#1", "kX9mQ2vL7pZr"] {
        assert_found(places, password);
    }
    assert_found(
        "PASSWORD=§\npassword = \"§\"\nmy password is §.\npassword: §\nパスワードは§です",
        "swordfish",
    );
    assert_found("暗証番号は§です\nmy PIN is §\nPASSWORD=§", "4921");
    assert_found("passphrase: \"§\"\nPASSWORD='§'", "correct horse battery staple");
    assert_found("パスワード：§", "ｈｕｎｔｅｒ２２");
}

#[test]
fn what_leads_a_line_does_not_matter() {
    for lead in ["", "+", "-  ", "+    - ", "> ", "# ", "// ", "1. ", "  12 | ", "app.yml:12:  ", "db."] {
        assert_found(&format!("{lead}password: §\n{lead}POSTGRES_PASSWORD: §\n{lead}password=§"), "postgres");
    }
}

#[test]
fn tokens_are_found_by_their_label() {
    let places = r#"API_KEY=§
        AWS_SECRET_ACCESS_KEY = §
        "apiKey": "§",
        client_secret: §
        let token = "§";
        Authorization: Bearer §
        -H 'Authorization: Basic §'
        x-api-key: §
        Cookie: theme=dark; sessionid=§; a=b
        https://a.test/v1?access_token=§&page=2
        here's my API key: §
        the access token is §, thanks
        APIキーは § です
        アクセストークン：§"#;
    for seed in 0..100 {
        assert_found(places, &random(LETTERS, 40, seed));
        assert_found(places, &random(HEX, 32, seed));
    }
    assert_found(places, &random(LETTERS, 900, 0));
    assert_found(places, &format!("{}+/{}", random(LETTERS, 30, 0), random(LETTERS, 900, 0)));
}

#[test]
fn a_private_key_is_masked_whole() {
    let body = [random(LETTERS, 64, 1), random(LETTERS, 64, 2), "Zm9v==".into()];
    for (kind, joint) in [("RSA ", "\n"), ("OPENSSH ", "\r\n    "), ("", "\\n")] {
        let edge = |word| format!("-----{word} {kind}PRIVATE KEY-----");
        let key = [edge("BEGIN"), body.join(joint), edge("END")].join(joint);
        assert_eq!(mask(&format!("a {key}\nb")), "a [masked private key]\nb");
    }
}

#[test]
fn code_talk_and_placeholders_pass() {
    let texts = r#"Never commit your .env file, and rotate the API key if the password is exposed.
        The password is incorrect. The token is expired! Is the password required?
        The password is hashed with bcrypt, and the token limit is 128000.
        max_tokens=4096, token_count: 1234567890123, MAX_TOKEN=200000
        password = request.form["password"]
        The API key is base64-encoded, the password is PBKDF2-hashed, the secret is AES256GCM encrypted.
        password: string;
        password: Option<String>,
        password=os.getenv("DB_PASSWORD")
        self.password = password2
        connect(user=user, password=db_password, token=args.token)
        let token = lexer.next_token();
        const apiKey = process.env.OPENAI_API_KEY;
        api_key: ${{ secrets.API_KEY }}
        DB_PASSWORD=$DB_PASSWORD PASSWORD=%PASSWORD% PASSWORD=<your password> PASSWORD=********
        OPENAI_API_KEY=your-api-key-here API_KEY=YOUR_API_KEY PASSWORD=changeme TOKEN=
        OPENAI_API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx or sk-... or sk-ant-your-key-goes-right-here
        Authorization: Bearer <token>, Authorization: Bearer $TOKEN, bearer authentication
        postgres://user:password@localhost:5432/db and https://a.test:8080/@name and git@a.test:b/c.git
        "password": "Enter your password", "token": "identifier"
        commit 3f786850e387550fdab836ed7e6dc881de23001b, id 550e8400-e29b-41d4-a716-446655440000
        task-runner-configuration-for-the-team, sk-learn-compatible-estimator-wrapper
        A file that starts with -----BEGIN PRIVATE KEY----- must stay on the server.
        PASSWORD_FILE=/run/secrets/db PRIVATE_KEY=./keys/id_ed25519 PWD=/home/a1 password_min_length=12
        eos_token = "<|im_end|>", primary key: user_id, cache_key = "v2:users:123456"
        パスワードは8文字以上にしてください。トークンは4096まで。APIキーは環境変数に入れます。
        パスワードはArgon2idでハッシュ化し、パスワードは1Passwordで管理します。パスワード：必須
        password=[masked password] and 「[masked GitHub token]」 is abc123def456ghi"#;
    let flagged: Vec<_> = texts.lines().flat_map(|text| found(text.trim())).collect();
    assert!(flagged.is_empty(), "{flagged:#?}");
}

#[test]
fn an_expression_or_a_type_is_no_literal() {
    assert_passes(include_str!("samples/code.txt"));
}

#[test]
fn a_password_that_resembles_code_is_found() {
    let places = "PASSWORD=§\npassword: §\nmy password is § now\nパスワードは§です\n$password = '§';
        the env var DB_PASSWORD = §\nThe final password: §\nbob:password:§\n{\"password\": \"§\"}";
    for password in
        ["Summer.2024", "Tiger.7!", "Blue7Tiger", "Horse2024Password", "Admin#Password", "Hello!!9"]
    {
        assert_found(places, password);
    }
}

/// Words and a year, with a symbol in each place where it could make code of them.
#[test]
fn no_symbol_makes_code_of_a_password_with_a_chosen_number() {
    let places = "password = §\npassword: §\nhost=db password=§ dbname=x\nuser: bob, password: §, host: db
        パスワードは§です\nTry the password §\nlet password = §\n{user: bob, password: §}";
    for symbol in "!@#&*?+".chars() {
        for password in ["§Tiger1997", "§secret24", "Tiger§1997", "Admin§Key55", "tiger1997§Secret"] {
            let password = password.replace('§', &symbol.to_string());
            let places = if password.starts_with('@') {
                places.replace("Try the password", "pw:")
            } else {
                places.into()
            };
            assert_found(&places, &password);
        }
    }
    assert_found(places, "Admin123Key");
    assert_found("password: §\npassword = §\nmy password is § now\nパスワードは§です", "Password1");
}

#[test]
fn a_random_key_is_no_identifier() {
    for seed in 0..300 {
        for key in [
            random(LETTERS, 32, seed),
            random(HEX, 40, seed),
            format!("api_live_{}", random(LETTERS, 28, seed)),
        ] {
            assert_found("api_key: §\nconst apiKey = §;\nconnect(api_key=§)\nAPIキーは§です", &key);
        }
    }
}

#[test]
fn a_generated_key_is_found_whatever_characters_it_has() {
    let printable = String::from_iter((' '..='~').filter(|character| !r#"'"\§¶"#.contains(*character)));
    let lower = format!("{}!@#$%^&*(-_=+)", &LETTERS[26..]);
    for seed in 0..200 {
        assert_found("define('AUTH_KEY', '§');\nSECRET_KEY = '§'", &random(&printable, 64, seed));
        assert_found("SECRET_KEY = '§'", &random(&lower, 50, seed));
        let bytes = String::from_iter((0..16).map(|at| format!("\\x{}", random(HEX, 2, seed * 16 + at))));
        assert_found("app.secret_key = b'§'", &bytes);
    }
}

#[test]
fn a_literal_needs_no_letters_and_may_hold_brackets() {
    for password in
        ["090-1234-5678", "1985.04.01", "!@#$%^&*", "Tiger(24)2031", "abc=1234", "fido2019", "my_secret_2024"]
    {
        assert_found("DB_PASSWORD=§\npassword = \"§\"\n$ENV{\"PGPASSWORD\"} = '§';", password);
    }
}

#[test]
fn a_literal_is_found_further_along_its_statement() {
    let places = r#"define( 'DB_PASSWORD', '§' );
        source.setPassword("§");
        page.fill('#password', '§');
        find(By.id("password")).sendKeys("§");
        Dim strPassword As String = "§"
        requirepass §
        NSString *password = @"§";
        CREATE LOGIN app WITH PASSWORD = N'§';
        props.put("mail.smtp.password", "§");
        パスワードを間違えていました。正しくは§です。
        The account has a password of § for now"#;
    assert_found(places, "Maple#Leaf88");
    assert_found("let token = String::from(\"§\");\nsecret = env.SECRET || '§';", &random(HEX, 32, 1));
}

#[test]
fn a_password_may_hold_an_operator_or_be_shouted() {
    for password in ["Winter^7652", "Sunshine&Cloud", "SHADOW_4346", "Kenji1972"] {
        assert_found("DB_PASSWORD=§\nsource.setPassword(\"§\");\nパスワードは§です", password);
    }
    assert_found("password: \"§\"", "apples/oranges");
    assert_found("$password2 = '§';", "Password1");
    assert_found("login {¶  password: §¶}\ncase password = \"§\"", "porkchop");
    assert_found("# Zugang für die Datenbank¶password=§", "Sonnenschein");
}

#[test]
fn a_rule_that_passes_code_or_a_caption_hides_no_secret_like_it() {
    for password in
        ["#abc123", "#123456", "Sampler2024", "tiger:lily7", "@Summer/2024", "Tiger%d", "Env:Tiger2024"]
    {
        assert_found("DB_PASSWORD=§", password);
    }
    assert_found("my password is §¶and my user is bob\nパスワード（期限：金曜）は§です", "swordfish");
    assert_found(
        "password (expires 10:30): §\nThe password for [staging] is §\npassword: § | admin;",
        "tokyo2031",
    );
    assert_found("a¶password=§ is the old one", "Sunshine");
    assert_found("password: \"§\"", "Sunshine)");
    assert_found("password = \"§\"", "Rock&Rolling;2024");
    assert_found("note = password §\n(my password) is §", "hunter22");
    assert_found("user, password=§\nuser=bob,¶  password=§\ncase 1: password=§", "maple4");
    assert_found("secret: §,¶", "Maple4Tiger");
    assert_found("FEATURE_FLAG_TOKEN=§\nFLAG_SECRET=§", &random(LETTERS, 24, 1));
    assert_found(
        "Authorization: Bearer §",
        &format!("{}!{}", random(LETTERS, 15, 1), random(LETTERS, 40, 2)),
    );
}

#[test]
fn an_assignment_of_a_pair_gives_the_password_its_own_value() {
    let places = r#"user, password = "robert", "§"
        self.user, self.password = name, '§'
        email, password := "Bob2031", "§"
        db, user, password := "shopping", "robert", "§"
        host, password = "§", port = 1"#;
    assert_found(places, "swordfish");
}

#[test]
fn a_password_may_name_itself_or_have_a_remark_after_it() {
    let places = "DB_PASSWORD=§\npassword: \"§\"\npassword: § (temporary)\nFor you - password: § (change it)";
    for password in
        ["MySecur3Password", "my-s3cret-password", "Summer_2024", "S3cret!", "Tiger128", "db_pass_2024"]
    {
        assert_found(places, password);
    }
    assert_found("DB_PASSWORD = §", "12345678");
    for password in ["0x7e57ab1e", "3.14159", "&*^^~"] {
        assert_found("postgres://app:§@db/x\nmysql -u root -p§", password);
    }
    assert_found("\"db-password\": \"§\"", "correct horse battery staple");
    assert_found("api_key: \"§\"", "0b3f9a7c2d1e4f56");
}

#[test]
fn labels_close_together_hide_nothing() {
    assert_eq!(found("pw=Secret1! pw=Secret2! password=Pass#Key9 token=token=PASSWORD=hunter22").len(), 4);
    assert_found(&format!("{}password=§", "token=".repeat(200)), "hunter22");
}

#[test]
fn a_sentence_can_give_a_secret_in_many_ways() {
    for password in ["Maple#Leaf88", "tokyo2031", "qW7zp2Lx9R", "Python123"] {
        assert_found(include_str!("samples/passwords.txt"), password);
    }
    assert_found("Log in with the password §", "S3cure#Pass");
    assert_found(
        "パスワードは§と同じです\nパスワードは§に登録しました\nパスワードは§で管理しています",
        "Xy7!kkp2",
    );
    for key in [random(HEX, 32, 1), random(LETTERS, 32, 1)] {
        assert_found(include_str!("samples/keys.txt"), &key);
    }
}

#[test]
fn talk_with_versions_tickets_and_hashes_in_it_passes() {
    assert_passes(include_str!("samples/talk.txt"));
}

#[test]
fn a_long_text_gives_the_same_findings_again_and_no_other_texts() {
    let long = |password| format!("{}PASSWORD={password}", "word ".repeat(20_000));
    for (password, count) in [("hunter22", 1), ("$VARIABL", 0), ("hunter22", 1)] {
        assert_eq!(found(&long(password)), ["hunter22"][..count]);
    }
}

#[test]
fn brackets_do_not_hide_a_secret() {
    assert_found("[masked §]", &format!("ghp_{}", random(LETTERS, 36, 1)));
}

#[test]
fn the_users_rules_add_and_allow() {
    let expressions = |source| vec![regex::Regex::new(source).unwrap()];
    let guard = Guard {
        rules: SecretRules { allow: expressions("^demo"), patterns: expressions(r"社外秘\d+|own|") },
    };
    let masked = guard.scrub("PASSWORD=demo1234 社外秘42");
    assert_eq!(masked, "PASSWORD=demo1234 [masked your own pattern]");
    assert_eq!(guard.scrub(&masked), masked);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn masked_text_passes(
        text in "(password|API_KEY|token|パスワード|Bearer|sk-|eyJ|://|BEGIN PRIVATE KEY| is |は| as the |が|です|login: | / |, |\\[masked password\\]\
            |[=:@ \n\"'「」．：\u{200b}.,;&(]{1,2}|[a-zA-Z0-9]{4,30}|\\PC){0,24}"
    ) {
        let masked = mask(&text);
        prop_assert_eq!(found(&masked), [""; 0]);
    }
}
