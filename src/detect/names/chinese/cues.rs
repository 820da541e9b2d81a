//! The words beside a Chinese name that speak for it or against it. All are in simplified forms.

/// What the text on either side takes off the cost of a name.
pub fn bonus(before: &str, after: &str) -> i32 {
    let leading = match () {
        () if ends_with(before, is_introduction) => 36,
        () if ends_with(before, |word| is_title(word) || is_leading(word)) => 16,
        () if before.is_empty() => 5,
        () => 0,
    };
    let trailing = match () {
        () if starts_with_title(after) => 26,
        () if starts_with(after, is_deed) => 14,
        () if after.is_empty() => 5,
        () => 0,
    };
    leading + trailing
}

/// Whether a word on either side is one that goes with people.
pub fn is_cued(before: &str, after: &str) -> bool {
    bonus(before, after) > 10
}

/// Whether it is one that goes with nothing else. 和, 给 and 等 go with towels too.
pub fn is_firmly_cued(before: &str, after: &str) -> bool {
    ends_with(before, |word| {
        is_introduction(word) || (word.len() > 3 && (is_title(word) || is_leading(word)))
    }) || starts_with(after, |word| is_title(word) || (is_deed(word) && word != "等"))
}

pub fn starts_with_title(after: &str) -> bool {
    starts_with(after, is_title)
}

/// The number of a ruler, which is part of the name: 查理五世.
pub fn is_regnal(word: &str) -> bool {
    word.strip_suffix('世').is_some_and(|number| {
        !number.is_empty() && number.chars().all(|c| "一二三四五六七八九十".contains(c))
    })
}

/// Whether what follows makes this the name of a place, a body or a thing.
pub fn names_a_thing(after: &str) -> bool {
    starts_with(after, |word| {
        matches!(
            word,
            "省" | "市"
                | "县"
                | "区"
                | "镇"
                | "乡"
                | "村"
                | "州"
                | "郡"
                | "城"
                | "路"
                | "街"
                | "山"
                | "河"
                | "湖"
                | "岛"
                | "港"
                | "湾"
                | "站"
                | "寺"
                | "宫"
                | "堡"
                | "桥"
                | "族"
                | "语"
                | "人"
                | "队"
                | "号"
                | "奖"
                | "杯"
                | "属"
                | "科"
                | "型"
                | "式"
                | "牌"
                | "酸"
                | "币"
                | "大道"
                | "大街"
                | "大厦"
                | "大桥"
                | "广场"
                | "公园"
                | "机场"
                | "车站"
                | "地区"
                | "群岛"
                | "半岛"
                | "海峡"
                | "平原"
                | "高原"
                | "盆地"
                | "王国"
                | "帝国"
                | "王朝"
                | "公国"
                | "共和国"
                | "公司"
                | "集团"
                | "银行"
                | "大学"
                | "学院"
                | "中学"
                | "小学"
                | "医院"
                | "酒店"
                | "饭店"
                | "教堂"
                | "航空"
                | "科技"
                | "电子"
                | "汽车"
                | "有限"
                | "股份"
                | "贸易"
                | "实业"
                | "系统"
                | "系列"
                | "文化"
                | "主义"
                | "战役"
                | "条约"
                | "定理"
                | "定律"
                | "算法"
                | "函数"
                | "分布"
                | "乐队"
                | "乐团"
                | "俱乐部"
                | "博物馆"
        )
    })
}

/// Whether what comes before wants a place next.
pub fn leads_to_a_place(before: &str) -> bool {
    ends_with(before, |word| {
        matches!(
            word,
            "在" | "于"
                | "到"
                | "至"
                | "往"
                | "从"
                | "州"
                | "省"
                | "县"
                | "市"
                | "来自"
                | "抵达"
                | "进入"
                | "占领"
                | "攻占"
                | "首都"
                | "首府"
                | "城市"
                | "返回"
                | "移居"
                | "定居"
        ) && !before.ends_with("由于")
    })
}

fn is_introduction(word: &str) -> bool {
    matches!(
        word,
        "我叫"
            | "他叫"
            | "她叫"
            | "名叫"
            | "姓名"
            | "名字是"
            | "名字叫"
            | "姓名是"
            | "原名"
            | "本名"
            | "联系人"
            | "收件人"
            | "负责人"
            | "申请人"
            | "经办人"
            | "收货人"
            | "寄件人"
            | "尊敬的"
            | "亲爱的"
    )
}

fn is_leading(word: &str) -> bool {
    matches!(
        word,
        "由" | "给"
            | "找"
            | "请"
            | "跟"
            | "与"
            | "和"
            | "被"
            | "让"
            | "叫"
            | "我是"
            | "联系"
            | "通知"
            | "告诉"
            | "感谢"
            | "谢谢"
            | "抄送"
            | "转告"
            | "客户"
            | "用户"
            | "员工"
            | "同事"
            | "患者"
            | "病人"
            | "学生"
            | "会员"
            | "乘客"
            | "业主"
            | "原告"
            | "被告"
            | "朋友"
            | "父亲"
            | "母亲"
            | "儿子"
            | "女儿"
            | "妻子"
            | "丈夫"
            | "哥哥"
            | "弟弟"
            | "姐姐"
            | "妹妹"
            | "之子"
            | "之女"
            | "记者"
            | "作者"
            | "作家"
            | "学家"
            | "画家"
            | "诗人"
            | "演员"
            | "歌手"
            | "导演"
            | "球员"
            | "国王"
            | "皇帝"
            | "首相"
            | "大臣"
            | "议员"
            | "领袖"
            | "司令"
            | "创始人"
            | "领导人"
    )
}

fn is_title(word: &str) -> bool {
    matches!(
        word,
        "先生"
            | "女士"
            | "小姐"
            | "太太"
            | "夫人"
            | "同学"
            | "同志"
            | "老师"
            | "师傅"
            | "医生"
            | "大夫"
            | "护士"
            | "律师"
            | "教授"
            | "博士"
            | "经理"
            | "主任"
            | "主管"
            | "总监"
            | "老板"
            | "总裁"
            | "秘书"
            | "助理"
            | "会计"
            | "教练"
            | "警官"
            | "法官"
            | "阿姨"
            | "叔叔"
            | "奶奶"
            | "爷爷"
            | "书记"
            | "主席"
            | "总理"
            | "总统"
            | "部长"
            | "局长"
            | "处长"
            | "科长"
            | "校长"
            | "院长"
            | "市长"
            | "组长"
            | "将军"
            | "总经理"
            | "董事长"
            | "工程师"
            | "总"
            | "姐"
            | "哥"
            | "某"
    )
}

fn is_deed(word: &str) -> bool {
    matches!(
        word,
        "说" | "等"
            | "称"
            | "表示"
            | "认为"
            | "指出"
            | "提出"
            | "回复"
            | "反映"
            | "要求"
            | "负责"
            | "担任"
            | "出任"
            | "出生"
            | "生于"
            | "去世"
            | "逝世"
            | "毕业"
            | "饰演"
            | "执导"
            | "主演"
            | "率领"
            | "本人"
            | "夫妇"
            | "您好"
            | "你好"
            | "敬上"
            | "来电"
            | "请假"
            | "签收"
            | "一世"
            | "二世"
            | "三世"
            | "四世"
            | "五世"
            | "的电话"
            | "的手机"
            | "的邮箱"
            | "的订单"
    )
}

/// Cues are up to three characters, of three bytes each.
fn starts_with(text: &str, is_cue: impl Fn(&str) -> bool) -> bool {
    [3, 6, 9].into_iter().filter_map(|length| text.get(..length)).any(is_cue)
}

fn ends_with(text: &str, is_cue: impl Fn(&str) -> bool) -> bool {
    [3, 6, 9]
        .into_iter()
        .filter_map(|length| text.get(text.len().checked_sub(length)?..))
        .any(is_cue)
}
