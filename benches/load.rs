//! 200 clients on loopback call one tool, directly and through `standin serve`.
//!
//! `cargo bench --bench load` takes about 80 seconds. `STANDIN` names another binary, `LOAD_SECONDS` the
//! length of a run, and `STANDIN_DATABASE_URL` with `STANDIN_KEY` puts the gateway on PostgreSQL.
//! With `LOAD_NO_NEWCOMERS` set the vault does not grow, which shows whether anything else does.
//!
//! Each client sends its next call as soon as it has the last answer. A result is 4 KB of contact
//! records, drawn from 2,000 people; one call in a hundred holds someone new. Clients and server use
//! bare sockets, to leave the processors to the gateway.

use std::io::{BufRead, BufReader, Error, Read, Result, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, ExitCode};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Barrier, LazyLock};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

fn main() -> Result<ExitCode> {
    let seconds = env::var("LOAD_SECONDS").ok().and_then(|text| text.parse().ok()).unwrap_or(25);
    let length = Duration::from_secs(seconds);
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let server = listener.local_addr()?;
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            thread::spawn(move || serve(socket));
        }
    });

    println!("{CLIENTS} clients, results of {} bytes", records(1).len());
    println!(
        "| route | calls/s | p50 ms | p99 ms | errors | gateway CPU ms/call | gateway MB by quarter |"
    );
    println!("|---|---|---|---|---|---|---|");
    let mut errors = 0;
    for era in [Era::Stateless, Era::Handshake] {
        errors += run(Route { address: server, era, gateway: None }, length / 5);
        let gateway = Gateway::start(server)?;
        let route = Route { address: gateway.address, era, gateway: Some(gateway.process.id()) };
        // The vault learns everybody first, as it has on a gateway that has run for a while.
        let mut client = Client::connect(route)?;
        (0..PEOPLE / ROWS).try_for_each(|page| client.call(page))?;
        errors += run(route, length);
    }
    Ok(if errors == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Era {
    Stateless,
    Handshake,
}

#[derive(Clone, Copy)]
struct Route {
    address: SocketAddr,
    era: Era,
    /// Its process, unless the calls go straight to the server.
    gateway: Option<u32>,
}

/// Prints one row, and returns how many clients met an error. A client stops at its first.
fn run(route: Route, length: Duration) -> usize {
    let ready = Barrier::new(CLIENTS + 1);
    let client = |number: usize| {
        let client = Client::connect(route);
        ready.wait();
        let (mut client, start, mut times) = (client?, Instant::now(), Vec::new());
        while start.elapsed() < length && times.len() < MOST_CALLS {
            let sent = Instant::now();
            client.call(number * 7 + times.len())?;
            times.push(sent.elapsed());
        }
        Ok(times)
    };
    let (outcomes, took, cpu, memory) = thread::scope(|scope| {
        let clients: Vec<_> =
            (0..CLIENTS).map(|number| scope.spawn(move || client(number))).collect();
        ready.wait();
        let (start, before) = (Instant::now(), route.gateway.and_then(cpu_time));
        let sample = |_| {
            thread::sleep(length / 4);
            route.gateway.and_then(resident_megabytes).map(|size| size.to_string())
        };
        let memory: Vec<_> = (0..4).filter_map(sample).collect();
        let outcomes: Vec<Result<Vec<_>>> =
            clients.into_iter().map(|client| client.join().unwrap()).collect();
        let cpu =
            route.gateway.and_then(cpu_time).zip(before).map(|(after, before)| after - before);
        (outcomes, start.elapsed(), cpu, memory.join(", "))
    });
    let errors: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).collect();
    errors.first().inspect(|error| eprintln!("{error}"));
    let mut times: Vec<_> = outcomes.iter().flatten().flatten().collect();
    times.sort();
    let at = |percent: usize| {
        times.get(times.len() * percent / 100).map_or(0.0, |time| time.as_secs_f64() * 1e3)
    };
    println!(
        "| {:?}, {} | {:.0} | {:.1} | {:.1} | {} | {} | {memory} |",
        route.era,
        if route.gateway.is_some() { "through standin" } else { "direct" },
        times.len() as f64 / took.as_secs_f64(),
        at(50),
        at(99),
        errors.len(),
        cpu.map_or(String::new(), |cpu| format!("{:.2}", cpu / times.len() as f64)),
    );
    errors.len()
}

struct Client {
    socket: BufReader<TcpStream>,
    route: Route,
    headers: String,
    last_id: usize,
}

impl Client {
    fn connect(route: Route) -> Result<Self> {
        let socket = TcpStream::connect(route.address)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(Duration::from_secs(30)))?;
        let mut client =
            Self { socket: BufReader::new(socket), route, headers: String::new(), last_id: 0 };
        if route.era == Era::Stateless {
            client.headers = "mcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call\r\nmcp-name: contacts\r\n".into();
            return Ok(client);
        }
        let hello = r#""protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"load","version":"1"}"#;
        let (head, _) =
            client.post(&format!(r#""id":0,"method":"initialize","params":{{{hello}}}"#))?;
        let session = header(&head, "mcp-session-id").ok_or(Error::other(head.clone()))?;
        client.headers =
            format!("mcp-protocol-version: 2025-11-25\r\nmcp-session-id: {session}\r\n");
        client.post(r#""method":"notifications/initialized""#)?;
        Ok(client)
    }

    fn call(&mut self, page: usize) -> Result<()> {
        self.last_id += 1;
        let meta = match self.route.era {
            Era::Stateless => {
                r#","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}"#
            }
            Era::Handshake => "",
        };
        let params = format!(r#"{{"name":"contacts","arguments":{{"page":{page}}}{meta}}}"#);
        let id = format!(r#""id":{},"#, self.last_id);
        let (head, body) = self.post(&format!(r#"{id}"method":"tools/call","params":{params}"#))?;
        let is_hidden = body.matches("[EMAIL_").count() == ROWS && !body.contains('@');
        let is_right = body.contains(&id) && body.contains(&format!("page {page}:"));
        match is_right && is_hidden == self.route.gateway.is_some() {
            true => Ok(()),
            false => Err(Error::other(format!("a wrong answer:\n{head}{body}"))),
        }
    }

    fn post(&mut self, members: &str) -> Result<(String, String)> {
        let body = format!(r#"{{"jsonrpc":"2.0",{members}}}"#);
        let request = format!(
            "POST /mcp/crm HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {TOKEN}\r\n\
             accept: application/json, text/event-stream\r\ncontent-type: application/json\r\n\
             {}content-length: {}\r\n\r\n{body}",
            self.headers,
            body.len()
        );
        self.socket.get_mut().write_all(request.as_bytes())?;
        read_message(&mut self.socket)
    }
}

/// The server: one connection's requests.
fn serve(socket: TcpStream) -> Result<()> {
    socket.set_nodelay(true)?;
    let mut socket = BufReader::new(socket);
    loop {
        let (head, request) = read_message(&mut socket)?;
        let number = |key: &str| {
            let rest = request.split_once(key)?.1;
            rest[..rest.find(|c: char| !c.is_ascii_digit())?].parse::<usize>().ok()
        };
        let answer =
            |id, result: &str| format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{{result}}}}}"#);
        let (status, body) = match (number(r#""id":"#), number(r#""page":"#)) {
            (Some(id), Some(page)) => {
                let content = format!(r#"[{{"type":"text","text":"{}"}}]"#, records(page));
                ("200 OK", answer(id, &format!(r#""resultType":"complete","content":{content}"#)))
            }
            (Some(id), None) => ("200 OK", answer(id, HELLO)),
            _ if head.starts_with("GET") => ("405 Method Not Allowed", String::new()),
            _ => ("202 Accepted", String::new()),
        };
        let headers = "content-type: application/json\r\nmcp-session-id: one\r\n";
        let response =
            format!("HTTP/1.1 {status}\r\n{headers}content-length: {}\r\n\r\n{body}", body.len());
        socket.get_mut().write_all(response.as_bytes())?;
    }
}

/// A page of JSON records, escaped as the text of a result.
fn records(page: usize) -> String {
    static KNOWN: LazyLock<Vec<String>> = LazyLock::new(|| (0..PEOPLE).map(person).collect());
    static CALLS: AtomicUsize = AtomicUsize::new(1);
    let call = CALLS.fetch_add(1, Ordering::Relaxed);
    static GROWS: LazyLock<bool> = LazyLock::new(|| env::var_os("LOAD_NO_NEWCOMERS").is_none());
    let newcomer = (*GROWS && call.is_multiple_of(100)).then(|| person(PEOPLE + call / 100));
    let known = (0..ROWS).map(|row| KNOWN[(page * ROWS + row) % PEOPLE].as_str());
    let rows: Vec<_> = newcomer.as_deref().into_iter().chain(known).take(ROWS).collect();
    format!("page {page}: [{}]", rows.join(", "))
}

fn person(number: usize) -> String {
    let given =
        ["Amara", "Bruno", "Chiara", "Dmitri", "Elif", "Farid", "Greta", "Hiro", "Ines", "Jonas"];
    let stems =
        ["Lind", "Okon", "Berg", "Varga", "Moreau", "Holm", "Reyes", "Sato", "Kemp", "Novak"];
    let endings = ["qvist", "kwo", "strom", "ez", "ini", "ov", "sen", "ard", "escu", "ova", "ski"];
    let (given, surname) =
        (given[number % 10], [stems[number / 10 % 10], endings[number / 100 % 11]].concat());
    let email = format!("{given}.{surname}{number}@example.com").to_lowercase();
    let fields = [
        ("id", format!("00Q5g{:08}", number * 7919)),
        ("name", format!("{given} {surname}")),
        ("email", email),
        ("phone", format!("+1 415-{}-{:04}", 230 + number / 10_000 % 500, number % 10_000)),
        ("stage", ["qualified", "negotiation", "closed won"][number % 3].into()),
        ("updated", format!("2026-03-{:02}T09:{:02}:00Z", 1 + number % 28, number % 60)),
        (
            "note",
            format!(
                "Asked for a revised quote for {} seats before the renewal; the invoice is due in March.",
                5 + number % 90
            ),
        ),
    ];
    let fields = fields.map(|(key, value)| format!(r#"\"{key}\": \"{value}\""#));
    format!("{{{}}}", fields.join(", "))
}

/// One HTTP request or response: its head, and its body.
fn read_message(socket: &mut BufReader<TcpStream>) -> Result<(String, String)> {
    let (mut head, mut body) = (String::new(), String::new());
    while !head.ends_with("\r\n\r\n") {
        if socket.read_line(&mut head)? == 0 {
            return Err(Error::other("the connection closed"));
        }
    }
    let mut is_chunked = header(&head, "transfer-encoding").is_some();
    let length = header(&head, "content-length").map_or(Ok(0), str::parse).map_err(Error::other)?;
    socket.take(length).read_to_string(&mut body)?;
    while is_chunked {
        let mut line = String::new();
        socket.read_line(&mut line)?;
        let length = u64::from_str_radix(line.trim(), 16).map_err(Error::other)?;
        socket.take(length).read_to_string(&mut body)?;
        socket.read_line(&mut line)?;
        is_chunked = length > 0;
    }
    Ok((head, body))
}

fn header<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
}

struct Gateway {
    process: Child,
    address: SocketAddr,
    _home: tempfile::TempDir,
}

impl Gateway {
    fn start(server: SocketAddr) -> Result<Self> {
        let home = tempfile::tempdir()?;
        let (servers, log) = (home.path().join("servers.json"), home.path().join("log"));
        fs::write(
            &servers,
            format!(r#"{{"mcpServers":{{"crm":{{"url":"http://{server}/mcp/crm"}}}}}}"#),
        )?;
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let binary = env::var_os("STANDIN").unwrap_or(env!("CARGO_BIN_EXE_standin").into());
        let process = Command::new(Path::new(&binary))
            .args(["serve", "--listen", &address.to_string(), "--servers"])
            .arg(servers)
            .env("STANDIN_HOME", home.path())
            .env("STANDIN_TOKEN", TOKEN)
            .stderr(fs::File::create(&log)?)
            .spawn()?;
        let gateway = Self { process, address, _home: home };
        for _ in 0..200 {
            if TcpStream::connect(address).is_ok() {
                return Ok(gateway);
            }
            thread::sleep(Duration::from_millis(50));
        }
        Err(Error::other(format!("the gateway did not start: {}", fs::read_to_string(log)?)))
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// In milliseconds, on Linux, which counts user and system time in hundredths of a second.
fn cpu_time(process: u32) -> Option<f64> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let times = stat.rsplit_once(") ")?.1.split(' ').skip(11).take(2);
    times.map(|ticks| ticks.parse::<f64>().ok().map(|ticks| ticks * 10.0)).sum()
}

fn resident_megabytes(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let size = status.split_once("VmRSS:")?.1.split_whitespace().next()?;
    Some(size.parse::<u64>().ok()? / 1000)
}

const CLIENTS: usize = 200;
const PEOPLE: usize = 2000;
const ROWS: usize = 13;
/// For each client in one run.
const MOST_CALLS: usize = 100_000;
const TOKEN: &str = "load-benchmark";
const HELLO: &str = r#""protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"crm","version":"1"}"#;
